rule chains:
    """Draw a run's problems."""
    output:
        "results/chains/{name}.list",
    log:
        "logs/chains/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job chains {wildcards.name} 2>&1 | tee {log} >&2"
