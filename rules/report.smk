rule render:
    """Render the report, and gather the metrics."""
    input:
        traces=plan.inputs("report", "traces"),
        localize=plan.inputs("report", "localize"),
        repair=plan.inputs("report", "repair"),
        figures=plan.inputs("report", "figures"),
        outdated=plan.outdated("report"),
    output:
        plan.outputs("report"),
    log:
        "logs/report/report.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("report"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
