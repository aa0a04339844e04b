"""Apply the repair policies to one shard's stored chains."""

from slipfinder._config.policies import Policy
from slipfinder._decoding.cost import Meter, Seen, preambles
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Program, run_all
from slipfinder._decoding.storage import read_shard
from slipfinder._files import Json, write_json
from slipfinder._lineage.job import Job
from slipfinder._models.load import load_model
from slipfinder._repair.policies import Suspects, apply, question
from slipfinder._repair.ways import WAYS, Case
from slipfinder._stages.gate import is_skipped
from slipfinder._stages.stages import Redo
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import make_task, slips
from slipfinder._trace import Steps, values_of


def run(job: Job[Redo]) -> Json:
    if is_skipped(job):
        write_json(job.outputs[0], {"version": 1, "chains": {}})
        return {"skipped": True}
    settings, policies = job.params, list(map(Policy.parse, job.params.policies))
    scaffold, chains = read_shard(job.input("chains"), job.input("decode"))
    decoders = {
        role: Decoder(load_model(model, job.compute, top_k=settings.top_k), scaffold)
        for role, model in settings.models.items()
    }
    decoder, stronger, reverse = decoders["model"], decoders.get("stronger"), settings.reverse
    shared = preambles(decoders.values(), [reverse.worked] if reverse else [])

    programs = {}
    for name, (problem, steps) in chains.items():
        seed = f"{settings.seed}/{name}"
        case = Case(decoder, problem, seed, settings.temperature, reverse, stronger)
        for policy in policies:
            programs[name, policy.name] = _measured(policy, case, steps, shared, settings)
    copies = 2 + len(policies) // 4 + max(policy.votes for policy in policies) // 3
    own = decoder.own_characters([problem for problem, _ in chains.values()]) * copies
    width = min(each.model.width(own) for each in decoders.values()) * len(policies)
    stored: Json = {name: {} for name in chains}
    results = run_all([*programs.values()], width, job.label)
    for (name, policy_name), result in zip(programs, results, strict=True):
        stored[name][policy_name] = result

    facts = {role: each.model.describe() for role, each in decoders.items()}
    sizes = {role: about["parameters"] for role, about in facts.items()}
    write_json(job.outputs[0], {"version": 1, "parameters": sizes, "chains": stored}, None)
    return facts.pop("model") | facts


def _measured(
    policy: Policy, case: Case, steps: Steps, shared: Seen, settings: Redo
) -> Program[Json]:
    meter = Meter(shared)
    if policy.kind != "stronger":
        meter.replay(case, steps)
    if policy.uses_labels:
        suspects = _true_slips(make_task(settings.task.model_dump()), case.problem)
        program = question(case, steps, suspects, WAYS[policy.kind], settings.budget)
    else:
        program = apply(policy, case, steps, settings.threshold, settings.budget)
    outcome = yield from meter.watch(program)
    return {
        "values": values_of(outcome.steps),
        "changes": outcome.changes,
        "checked": outcome.checked,
        "redone": outcome.redone,
        "tokens": case.by_role(meter.tokens),
    }


def _true_slips(task: Task, problem: Problem) -> Suspects:
    """For the upper bound alone: this is the one place where repair sees the rule."""

    def next_slip(steps: Steps, after: int) -> int | None:
        later = slips(task, problem, values_of(steps))[after:]
        return after + later.index(True) + 1 if any(later) else None

    return next_slip
