rule residuals:
    """Each step's confidence, less the mean at its position."""
    input:
        traces=plan.reads("residuals", "results/traces/{name}.parquet"),
        means="results/means/{name}.parquet",
    output:
        "results/residuals/{name}.parquet",
        "results/residuals/{name}.lineage.json",
    log:
        "logs/residuals/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=plan.key("residuals"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job residuals {wildcards.name} {params.key} 2>&1 | tee {log} >&2"
