rule score:
    """Have the model read some shards of a file's solutions."""
    output:
        "results/scores/{name}.list",
    log:
        "logs/score/{name}.log",
    benchmark:
        "logs/score/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads("score")
    resources:
        cpus_per_task=plan.cpus("score"),
        gpu=plan.gpus("score"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job score {wildcards.name} 2>&1 | tee {log} >&2"


# On a cluster, a job that loads no model runs where the command was typed.
if plan.without_a_node("score"):

    use rule score as score_here with:
        wildcard_constraints:
            name=plan.without_a_node("score"),
        localrule: True

    ruleorder: score_here > score
