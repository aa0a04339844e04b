rule rollouts:
    """Estimate the first error of one shard's wrong solutions."""
    input:
        chains=plan.inputs("rollouts", "chains"),
        decode=plan.inputs("rollouts", "decode"),
        outdated=plan.outdated("rollouts"),
    output:
        plan.outputs("rollouts"),
    log:
        "logs/rollouts/{name}.log",
    benchmark:
        "logs/rollouts/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads
    resources:
        gpu=plan.gpus("rollouts"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        job=plan.command("rollouts"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"


# A job that only calls a server, or collects a finished shard, runs where the command was typed.
use rule rollouts as rollouts_served with:
    wildcard_constraints:
        name=plan.served("rollouts"),
    localrule: True


ruleorder: rollouts_served > rollouts
