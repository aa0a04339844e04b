rule localize:
    """Run the localizers and baselines, and score them."""
    input:
        traces=plan.reads("localize", "results/traces/{name}.parquet"),
        check=plan.reads("localize", "results/checks/{name}.list"),
        means="results/means/{name}.parquet",
        residuals="results/residuals/{name}.parquet",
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
        key=plan.key("localize"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job localize {wildcards.name} {params.key} 2>&1 | tee {log} >&2"
