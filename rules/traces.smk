rule traces:
    """Gather a run's labelled traces. A recorded run enters the DAG here."""
    input:
        plan.inputs("traces"),
    output:
        "results/traces/{name}.parquet",
        "results/traces/{name}.lineage.json",
    log:
        "logs/traces/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("traces"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
