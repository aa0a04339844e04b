rule decode:
    """Decode some shards with one load of the model, and store their logits."""
    input:
        chains=ancient(plan.reads("decode", "results/chains/{name}.list")),
    output:
        "results/logits/{name}.list",
    log:
        "logs/decode/{name}.log",
    benchmark:
        "logs/decode/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads("decode")
    resources:
        cpus_per_task=plan.cpus("decode"),
        gpu=plan.gpus("decode"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        slipfinder=plan.slipfinder,
    shell:
        "{params.slipfinder} _job decode {wildcards.name} 2>&1 | tee {log} >&2"


# On a cluster, a job that loads no model runs where the command was typed.
if plan.without_a_node("decode"):

    use rule decode as decode_here with:
        wildcard_constraints:
            name=plan.without_a_node("decode"),
        localrule: True

    ruleorder: decode_here > decode
