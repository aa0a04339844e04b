rule means:
    """The mean confidence at each position."""
    input:
        traces=plan.inputs("means", "traces"),
        outdated=plan.outdated("means"),
    output:
        plan.outputs("means"),
    log:
        "logs/means/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("means"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
