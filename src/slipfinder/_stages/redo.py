"""Apply the repair policies to one shard's stored chains."""

from slipfinder._config.policies import Policy
from slipfinder._decoding.chain import Chain, values_of
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Program, run_all
from slipfinder._decoding.storage import read_logits, read_problems
from slipfinder._files import Json, write_json
from slipfinder._lineage.job import Job
from slipfinder._models.load import load_model
from slipfinder._repair.cost import Meter, Seen, preambles
from slipfinder._repair.policies import Locate, apply, repair
from slipfinder._repair.ways import WAYS, Case
from slipfinder._stages.gate import is_skipped
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import make_task, slips
from slipfinder._tasks.reverse import ReverseCheck


def run(job: Job) -> Json:
    if is_skipped(job):
        write_json(job.outputs[0], {"version": 1, "chains": {}})
        return {"skipped": True}
    scaffold, problems = read_problems(job.input("chains"))
    models = {role: load_model(**job.model(role), top_k=job.params["top_k"]) for role in job.local}
    decoders = {role: Decoder(model, scaffold) for role, model in models.items()}
    task, policies = make_task(job.params["task"]), list(map(Policy.parse, job.params["policies"]))
    reverse = job.params["reverse"] and ReverseCheck(**job.params["reverse"])
    decoder, stronger = decoders["model"], decoders.get("stronger")
    shared = preambles(decoder, stronger, reverse)

    programs = {}
    for (name, problem), chain in zip(
        problems.items(), read_logits(job.input("decode")), strict=True
    ):
        seed, heat = f"{job.params['seed']}/{name}", job.params["temperature"]
        case = Case(problem, decoder, seed, heat, reverse, stronger)
        for policy in policies:
            programs[name, policy.name] = _measured(policy, case, chain, task, shared, job.params)
    own = decoder.own_characters([*problems.values()]) * (2 + len(policies) // 4)
    width = min(model.width(own) for model in models.values()) * len(policies)
    chains: Json = {name: {} for name in problems}
    results = run_all([*programs.values()], width, job.label)
    for (name, policy_name), result in zip(programs, results, strict=True):
        chains[name][policy_name] = result

    facts = {role: model.describe() for role, model in models.items()}
    sizes = {role: about["parameters"] for role, about in facts.items()}
    write_json(job.outputs[0], {"version": 1, "parameters": sizes, "chains": chains}, None)
    return facts.pop("model") | facts


def _measured(
    policy: Policy, case: Case, chain: Chain, task: Task, shared: Seen, settings: Json
) -> Program[Json]:
    meter, budget = Meter(shared), settings["budget"]
    if policy.kind != "stronger":
        meter.replay(case, chain)
    if policy.uses_labels:
        program = repair(case, chain, _true_slips(task, case.problem), WAYS[policy.kind], budget)
    else:
        program = apply(policy, case, chain, settings["threshold"], budget)
    outcome = yield from meter.watch(program)
    return {
        "values": values_of(outcome.chain),
        "changes": outcome.changes,
        "checked": outcome.checked,
        "redone": outcome.redone,
        "tokens": meter.by_role(case),
    }


def _true_slips(task: Task, problem: Problem) -> Locate:
    """For the upper bound alone: this is the one place where repair sees the rule."""

    def next_slip(chain: Chain, after: int) -> int | None:
        later = slips(task, problem, values_of(chain))[after:]
        return after + later.index(True) + 1 if any(later) else None

    return next_slip
