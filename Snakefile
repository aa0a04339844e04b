# chains -> decode -> traces -> means -> residuals -> localize -> redo -> repair -> report
from snakemake.utils import min_version

min_version("9.0")


report: "workflow/captions/workflow.rst"


include: "workflow/plan.smk"
include: "rules/chains.smk"
include: "rules/decode.smk"
include: "rules/score.smk"
include: "rules/traces.smk"
include: "rules/means.smk"
include: "rules/residuals.smk"
include: "rules/localize.smk"
include: "rules/repair.smk"
include: "rules/figures.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        plan.targets(),
