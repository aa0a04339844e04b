"""Apply the repair policies to one shard's stored chains."""

from collections.abc import Callable

from slipfinder._config.policies import Policy
from slipfinder._decoding.cost import Meter, preambles
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Program, run_all
from slipfinder._decoding.storage import read_shard
from slipfinder._files import Json, write_json
from slipfinder._lineage.job import Job
from slipfinder._models.load import load_model
from slipfinder._repair.policies import Outcome, Suspects, apply, question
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
    shared = preambles(filter(None, [decoder, stronger]), [reverse.worked] if reverse else [])

    program = _policy_program(job, decoders, {name: steps for name, (_, steps) in chains.items()})
    programs = {}
    for name, (problem, steps) in chains.items():
        seed = f"{settings.seed}/{name}"
        case = Case(decoder, problem, seed, settings.temperature, reverse, stronger)
        for policy in policies:
            meter = Meter(shared)
            if policy.kind != "stronger":
                meter.replay(case, steps)
            programs[name, policy.name] = _measured(
                program(policy, name, case, meter), decoders, meter
            )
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


def _policy_program(
    job: Job[Redo], decoders: dict[str, Decoder], chains: dict[str, Steps]
) -> Callable[[Policy, str, Case, Meter], Program[Outcome]]:
    settings, task = job.params, make_task(job.params.task.model_dump())
    if "located" in settings.policies:
        from slipfinder._stages.located import Located

        located = Located(job, decoders, chains)

    def program(policy: Policy, name: str, case: Case, meter: Meter) -> Program[Outcome]:
        if policy.kind == "located":
            return located.program(name, case, meter)
        if policy.uses_labels:
            suspects = _true_slips(task, case.problem)
            return question(case, chains[name], suspects, WAYS[policy.kind], settings.budget)
        return apply(policy, case, chains[name], settings.threshold, settings.budget)

    return program


def _measured(
    program: Program[Outcome], decoders: dict[str, Decoder], meter: Meter
) -> Program[Json]:
    outcome = yield from meter.watch(program)
    return {
        "values": values_of(outcome.steps),
        "changes": outcome.changes,
        "checked": outcome.checked,
        "redone": outcome.redone,
        "tokens": meter.by_role(decoders),
    }


def _true_slips(task: Task, problem: Problem) -> Suspects:
    """For the upper bound alone: this is the one place where repair sees the rule."""

    def next_slip(steps: Steps, after: int) -> int | None:
        later = slips(task, problem, values_of(steps))[after:]
        return after + later.index(True) + 1 if any(later) else None

    return next_slip
