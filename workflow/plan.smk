# The plan reads params.yaml, gives each job a content key, and decides which results are fresh.
from slipfinder.workflow import plan_for

plan = plan_for(workflow, version=2)


wildcard_constraints:
    name=r"[A-Za-z0-9_-]+",


# `snakemake all_decode` runs one stage, and whatever it needs. DVC's stages call these.
for stage in plan.stages:

    rule:
        name:
            f"all_{stage}"
        input:
            plan.targets(stage),


onsuccess:
    plan.announce()
