rule redo:
    """Apply the repair policies to one shard's stored chains."""
    input:
        chains=plan.inputs("redo", "chains"),
        decode=plan.inputs("redo", "decode"),
        check=plan.inputs("redo", "check"),
        localize=plan.inputs("redo", "localize"),
        outdated=plan.outdated("redo"),
    output:
        plan.outputs("redo"),
    log:
        "logs/redo/{name}.log",
    benchmark:
        "logs/redo/{name}.benchmark.tsv"
    conda:
        "../envs/model.yaml"
    threads: plan.threads
    resources:
        gpu=plan.gpus("redo"),
        nodes=1,
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        job=plan.command("redo"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"


# A job that only calls a server, or collects a finished shard, runs where the command was typed.
use rule redo as redo_served with:
    wildcard_constraints:
        name=plan.served("redo"),
    localrule: True


ruleorder: redo_served > redo


rule repair:
    """Score repair: the study's oracle, and the policies that ran with the model."""
    input:
        traces=plan.inputs("repair", "traces"),
        localize=plan.inputs("repair", "localize"),
        redo=plan.inputs("repair", "redo"),
        outdated=plan.outdated("repair"),
    output:
        plan.outputs("repair"),
    log:
        "logs/repair/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        job=plan.command("repair"),
    shell:
        "{params.job} 2>&1 | tee {log} >&2"
