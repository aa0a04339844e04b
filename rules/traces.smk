rule traces:
    """Gather a run's labelled traces. A recorded run enters the DAG here."""
    input:
        chains=plan.inputs("traces", "chains"),
        decode=plan.inputs("traces", "decode"),
        rollouts=plan.inputs("traces", "rollouts"),
        score=plan.inputs("traces", "score"),
        outdated=plan.outdated("traces"),
    output:
        plan.outputs("traces"),
    log:
        "logs/traces/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("traces"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
