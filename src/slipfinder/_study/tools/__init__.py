"""The folder of a study, and what Snakemake and DVC need of it."""
