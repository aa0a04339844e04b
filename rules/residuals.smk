rule residuals:
    """Each step's confidence, less the mean at its position."""
    input:
        plan.inputs("residuals"),
    output:
        "results/residuals/{name}.parquet",
        "results/residuals/{name}.lineage.json",
    log:
        "logs/residuals/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("residuals"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
