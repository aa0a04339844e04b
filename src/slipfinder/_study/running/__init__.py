"""Running jobs, under Snakemake and DVC."""
