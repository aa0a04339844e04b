rule redo:
    """Apply the repair policies to some shards."""
    input:
        chains=ancient(plan.reads("redo", "results/chains/{name}.list")),
        decode=ancient(plan.reads("redo", "results/logits/{name}.list")),
        check=ancient(plan.reads("redo", "results/checks/{name}.list")),
        localize=ancient(plan.reads("redo", "results/localization/{name}.json")),
    output:
        "results/redone/{name}.list",
    log:
        "logs/redo/{name}.log",
    benchmark:
        "logs/redo/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads("redo")
    resources:
        cpus_per_task=plan.cpus("redo"),
        gpu=plan.gpus("redo"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job redo {wildcards.name} 2>&1 | tee {log} >&2"


# On a cluster, a job that loads no model runs where the command was typed.
if plan.without_a_node("redo"):

    use rule redo as redo_here with:
        wildcard_constraints:
            name=plan.without_a_node("redo"),
        localrule: True

    ruleorder: redo_here > redo
