rule residuals:
    """Each step's confidence, less the mean at its position."""
    input:
        traces=plan.inputs("residuals", "traces"),
        means=plan.inputs("residuals", "means"),
        outdated=plan.outdated("residuals"),
    output:
        plan.outputs("residuals"),
    log:
        "logs/residuals/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("residuals"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
