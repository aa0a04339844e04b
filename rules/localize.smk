rule localize:
    """Run the localizers and baselines, and score them."""
    input:
        traces=plan.inputs("localize", "traces"),
        check=plan.inputs("localize", "check"),
        residuals=plan.inputs("localize", "residuals"),
        outdated=plan.outdated("localize"),
    output:
        plan.outputs("localize"),
    log:
        "logs/localize/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("localize"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
