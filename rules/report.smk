rule report:
    """Render the report, and gather the metrics."""
    input:
        traces=plan.reads("report", "results/traces/{name}.parquet"),
        localize=plan.reads("report", "results/localization/{name}.json"),
        repair=plan.reads("report", "results/repair/{name}.json"),
        figures=plan.reads("report", "reports/figures/{name}"),
    output:
        "reports/report.html",
        "reports/report.md",
        "reports/metrics.json",
        "reports/summary.json",
        "reports/comparison.csv",
        "reports/comparison.svg",
        "reports/comparison.pdf",
        "reports/methods.csv",
        "reports/methods.tex",
        "reports/methods.svg",
        "reports/methods.pdf",
        "results/report/report.lineage.json",
    log:
        "logs/report/report.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=plan.key("report"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job report report {params.key} 2>&1 | tee {log} >&2"
