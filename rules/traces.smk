rule traces:
    """Gather a run's labelled traces. A recorded run enters the DAG here."""
    input:
        chains=plan.reads("traces", "results/chains/{name}.list"),
        decode=plan.reads("traces", "results/logits/{name}.list"),
        rollouts=plan.reads("traces", "results/rollouts/{name}.list"),
        score=plan.reads("traces", "results/scores/{name}.list"),
    output:
        "results/traces/{name}.parquet",
        "results/traces/{name}.lineage.json",
    log:
        "logs/traces/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=plan.key("traces"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job traces {wildcards.name} {params.key} 2>&1 | tee {log} >&2"
