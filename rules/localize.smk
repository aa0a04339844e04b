rule localize:
    """Run the localizers and baselines, and score them."""
    input:
        plan.inputs("localize"),
    output:
        "results/localization/{name}.json",
        "results/localization/{name}.parquet",
        "results/localization/{name}.lineage.json",
    log:
        "logs/localize/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("localize"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
