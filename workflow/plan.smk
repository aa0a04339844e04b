# The plan reads params.yaml, and gives each job a key: a hash of its settings, files and code.
# An analysis rule has its key as a param. A model's shard has it in its name. A job that makes
# shards declares only their list, since Snakemake would delete finished ones if the job failed.
from slipfinder.workflow import plan_for

plan = plan_for(workflow, version=3)


wildcard_constraints:
    name=r"[A-Za-z0-9_-]+",


# `snakemake all_decode` runs one stage, and whatever it needs. DVC's stages call these.
for stage in plan.stages:

    rule:
        name:
            f"all_{stage}"
        input:
            plan.targets(stage),


onstart:
    plan.prepare()


onsuccess:
    plan.announce()
