"""Solve one problem with repair. This is the public `slipfinder.solve`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slipfinder._config.load import validated
from slipfinder._config.params import Repair
from slipfinder._config.policies import Policy
from slipfinder._decoding.chain import values_of
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import run_all
from slipfinder._errors import SlipfinderError
from slipfinder._models.cache import Named, cached_model
from slipfinder._repair.cost import Meter, preambles
from slipfinder._repair.policies import Change, apply
from slipfinder._repair.ways import Case
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import make_scaffold, make_task
from slipfinder._tasks.reverse import reverse_check


@dataclass(frozen=True)
class Solution:
    answer: str
    steps: list[str]
    confidences: list[float]
    first_pass: list[str]  # the steps before repair
    changes: list[Change]  # each with `step`, `old` and `new`
    tokens: dict[str, int]  # under "model" and "stronger", the first pass included


def solve(
    task: Task | Named,
    problem: Problem,
    model: Named,
    *,
    stronger: Named | None = None,
    policy: str | None = None,
    threshold: float = Repair().threshold,
    budget: int = Repair().budget,
    system: str = "",
    examples: int | Sequence[Mapping[str, str]] = 2,
    chat: bool = True,
    seed: int = 0,
) -> Solution:
    """Decode `problem`, question its doubtful steps, and redo what the evidence is against.

    The default policy is `escalate` with a stronger model, `reverse` for a task that has a reverse
    line, and `alone` otherwise. The task's rule only writes worked examples, of other problems.
    """
    if isinstance(task, str | Mapping):
        task = make_task({"name": task} if isinstance(task, str) else task)
    reverse = reverse_check(task)
    chosen = Policy.parse(policy or ("escalate" if stronger else "reverse" if reverse else "alone"))
    given = {"stronger": stronger, "threshold": threshold, "budget": budget, "seed": seed}
    settings = validated(Repair, given | {"policies": [chosen.name]})
    if chosen.uses_labels or (chosen.kind == "reverse" and not reverse):
        need = "labels" if chosen.uses_labels else "a task with a reverse line"
        raise SlipfinderError(f"the policy '{chosen.name}' needs {need}")
    if not problem.inputs:
        raise SlipfinderError("the problem has no inputs, so it has no steps")

    reverse = reverse if chosen.kind == "reverse" else None
    scaffold = make_scaffold(task, system=system, examples=examples, chat=chat)
    decoder = Decoder(cached_model(model), scaffold)
    second = Decoder(cached_model(settings.stronger), scaffold) if settings.stronger else None
    case = Case(problem, decoder, str(seed), settings.temperature, reverse, second)
    meter = Meter(preambles(decoder, second, reverse))
    (chain,) = run_all([meter.watch(decoder.chain(problem))], 1)
    (outcome,) = run_all([meter.watch(apply(chosen, case, chain, threshold, budget))], 1)
    return Solution(
        answer=outcome.chain[-1].value,
        steps=scaffold.lines(problem, values_of(outcome.chain)),
        confidences=[step.confidence for step in outcome.chain],
        first_pass=scaffold.lines(problem, values_of(chain)),
        changes=list(outcome.changes),
        tokens=meter.by_role(case),
    )
