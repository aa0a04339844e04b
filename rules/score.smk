rule score:
    """Have the model read one shard of a file's solutions."""
    input:
        outdated=plan.outdated("score"),
    output:
        plan.outputs("score"),
    log:
        "logs/score/{name}.log",
    benchmark:
        "logs/score/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads
    resources:
        gpu=plan.gpus("score"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        job=plan.command("score"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"


# A job that only calls a server, or collects a finished shard, runs where the command was typed.
use rule score as score_served with:
    wildcard_constraints:
        name=plan.served("score"),
    localrule: True


ruleorder: score_served > score
