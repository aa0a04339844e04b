rule render:
    """Render the report, and gather the metrics."""
    input:
        plan.inputs("report"),
    output:
        "reports/report.html",
        "reports/report.md",
        "reports/metrics.json",
        "results/report/report.lineage.json",
    log:
        "logs/report/report.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("report"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
