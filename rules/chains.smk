rule chains:
    """Draw one shard's problems."""
    input:
        outdated=plan.outdated("chains"),
    output:
        plan.outputs("chains"),
    log:
        "logs/chains/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("chains"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
