rule check:
    """Run checks on some shards, and store what they found."""
    input:
        chains=ancient(plan.reads("check", "results/chains/{name}.list")),
        decode=ancient(plan.reads("check", "results/logits/{name}.list")),
        traces=ancient(plan.reads("check", "results/traces/{name}.parquet")),
    output:
        "results/checks/{name}.list",
    log:
        "logs/check/{name}.log",
    benchmark:
        "logs/check/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads("check")
    resources:
        cpus_per_task=plan.cpus("check"),
        gpu=plan.gpus("check"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job check {wildcards.name} 2>&1 | tee {log} >&2"


# On a cluster, a job that loads no model runs where the command was typed.
if plan.without_a_node("check"):

    use rule check as check_here with:
        wildcard_constraints:
            name=plan.without_a_node("check"),
        localrule: True

    ruleorder: check_here > check
