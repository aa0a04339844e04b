rule means:
    """The mean confidence at each position."""
    input:
        traces=plan.reads("means", "results/traces/{name}.parquet"),
    output:
        "results/means/{name}.parquet",
        "results/means/{name}.lineage.json",
    log:
        "logs/means/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=plan.key("means"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job means {wildcards.name} {params.key} 2>&1 | tee {log} >&2"
