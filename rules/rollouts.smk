rule rollouts:
    """Estimate the first error of some shards' wrong solutions."""
    input:
        chains=ancient(plan.reads("rollouts", "results/chains/{name}.list")),
        decode=ancient(plan.reads("rollouts", "results/logits/{name}.list")),
    output:
        "results/rollouts/{name}.list",
    log:
        "logs/rollouts/{name}.log",
    benchmark:
        "logs/rollouts/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads("rollouts")
    resources:
        cpus_per_task=plan.cpus("rollouts"),
        gpu=plan.gpus("rollouts"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job rollouts {wildcards.name} 2>&1 | tee {log} >&2"


# On a cluster, a job that loads no model runs where the command was typed.
if plan.without_a_node("rollouts"):

    use rule rollouts as rollouts_here with:
        wildcard_constraints:
            name=plan.without_a_node("rollouts"),
        localrule: True

    ruleorder: rollouts_here > rollouts
