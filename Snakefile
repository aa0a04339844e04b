# chains -> decode -> traces -> check -> means -> residuals -> localize -> redo -> repair -> report
from snakemake.utils import min_version

min_version("9.0")


report: "workflow/captions/workflow.rst"


include: "workflow/plan.smk"


for rules_file in sorted(Path(workflow.basedir, "rules").glob("*.smk")):

    include: rules_file


rule all:
    default_target: True
    input:
        plan.targets(),
