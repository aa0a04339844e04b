rule chains:
    """Draw one shard's problems."""
    input:
        plan.inputs("chains"),
    output:
        "results/chains/{name}.json",
        "results/chains/{name}.lineage.json",
    log:
        "logs/chains/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("chains"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
