rule repair:
    """Score repair."""
    input:
        plan.inputs("repair"),
    output:
        "results/repair/{name}.json",
        "results/repair/{name}.lineage.json",
    log:
        "logs/repair/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("repair"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
