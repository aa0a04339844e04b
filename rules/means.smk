rule means:
    """The mean confidence at each position."""
    input:
        plan.inputs("means"),
    output:
        "results/means/{name}.parquet",
        "results/means/{name}.lineage.json",
    log:
        "logs/means/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("means"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
