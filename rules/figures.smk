rule figures:
    """Draw a run's figures, and write the data behind DVC's plots."""
    input:
        localize=plan.inputs("figures", "localize"),
        repair=plan.inputs("figures", "repair"),
        outdated=plan.outdated("figures"),
    output:
        [
            (
                report(
                    path, caption=f"../workflow/captions/{Path(path).stem}.rst", category="{name}"
                )
                if path.endswith(".svg")
                else path
            )
            for path in plan.outputs("figures")
        ],
    log:
        "logs/figures/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("figures"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
