rule download:
    """Fetch the models once, here, so that compute nodes need no internet."""
    output:
        temp(touch(".snakemake/slipfinder/downloaded/{name}")),
    log:
        "logs/download/{name}.log",
    localrule: True
    conda:
        "../envs/model.yaml"
    params:
        slipfinder=lambda wildcards: plan.slipfinder(),
    shell:
        "{params.slipfinder} _download 2>&1 | tee {log} >&2"


rule decode:
    """Decode one shard, and store its logits."""
    input:
        chains=plan.inputs("decode", "chains"),
        outdated=plan.outdated("decode"),
    output:
        plan.outputs("decode"),
    log:
        "logs/decode/{name}.log",
    benchmark:
        "logs/decode/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads
    resources:
        gpu=plan.gpus("decode"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        job=plan.command("decode"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"


# A job that only calls a server, or collects a finished shard, runs where the command was typed.
use rule decode as decode_served with:
    wildcard_constraints:
        name=plan.served("decode"),
    localrule: True


ruleorder: decode_served > decode
