rule figures:
    """Draw a run's figures, and write the data behind DVC's plots."""
    input:
        localize="results/localization/{name}.json",
        repair="results/repair/{name}.json",
    output:
        report(
            directory("reports/figures/{name}"),
            patterns=["{figure}.svg"],
            caption="../workflow/captions/figure.rst",
            category="{name}",
        ),
        "reports/plots/trend/{name}.csv",
        "reports/plots/localization/{name}.csv",
        "reports/plots/dip/{name}.csv",
        "results/figures/{name}.lineage.json",
    log:
        "logs/figures/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        key=plan.key("figures"),
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job figures {wildcards.name} {params.key} 2>&1 | tee {log} >&2"
