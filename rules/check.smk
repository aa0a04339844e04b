rule check:
    """Run one check on one shard, and store what it found."""
    input:
        chains=plan.inputs("check", "chains"),
        decode=plan.inputs("check", "decode"),
        traces=plan.inputs("check", "traces"),
        outdated=plan.outdated("check"),
    output:
        plan.outputs("check"),
    log:
        "logs/check/{name}.log",
    benchmark:
        "logs/check/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads
    resources:
        gpu=plan.gpus("check"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        job=plan.command("check"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"


# A job that loads no model runs where the command was typed.
use rule check as check_served with:
    wildcard_constraints:
        name=plan.served("check"),
    localrule: True


ruleorder: check_served > check
