rule figures:
    """Draw a run's figures, and write the data behind DVC's plots."""
    input:
        plan.inputs("figures"),
    output:
        [
            report(
                f"reports/figures/{{name}}/{figure}.svg",
                caption=f"../workflow/captions/{figure}.rst",
                category="{name}",
            )
            for figure in plan.figures
        ],
        expand("reports/figures/{{name}}/{figure}.png", figure=plan.figures),
        expand("reports/plots/{plot}/{{name}}.csv", plot=plan.plots),
        "results/figures/{name}.lineage.json",
    log:
        "logs/figures/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("figures"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
