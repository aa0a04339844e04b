rule repair:
    """Score repair: the study's oracle, and the policies that ran with the model."""
    input:
        traces=plan.reads("repair", "results/traces/{name}.parquet"),
        redo=plan.reads("repair", "results/redone/{name}.list"),
        localize="results/localization/{name}.json",
    output:
        "results/repair/{name}.json",
        "results/repair/{name}.lineage.json",
    log:
        "logs/repair/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=plan.key("repair"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job repair {wildcards.name} {params.key} 2>&1 | tee {log} >&2"
