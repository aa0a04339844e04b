"""Solve one problem with repair. This is the public `slipfinder.solve`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slipfinder._config.load import validated
from slipfinder._config.models import ModelSettings, Named
from slipfinder._config.params import Repair
from slipfinder._config.policies import Policy
from slipfinder._decoding.cost import Meter, preambles
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import run
from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._models.load import cached_model
from slipfinder._repair.policies import Change, apply
from slipfinder._repair.ways import Case
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import make_scaffold, make_task
from slipfinder._tasks.reverse import reverse_line


@dataclass(frozen=True)
class Solution:
    answer: str
    steps: list[str]
    confidences: list[float]
    first_pass: list[str]  # the steps before repair
    changes: list[Change]  # each with `step`, `old` and `new`
    tokens: dict[str, int]  # under "model" and "stronger", the first pass included


@naming_what_to_install()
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
    reverse = reverse_line(task)
    chosen = Policy.parse(policy or ("escalate" if stronger else "reverse" if reverse else "alone"))
    given = {"stronger": stronger, "threshold": threshold, "budget": budget, "seed": seed}
    settings = validated(Repair, given | {"policies": [chosen.name]})
    needs = {
        "labels": chosen.uses_labels,
        "a task with a reverse line": chosen.kind == "reverse" and not reverse,
        "a study, which fits its localizer": chosen.kind == "located",
    }
    if need := next(filter(needs.get, needs), None):
        raise SlipfinderError(f"the policy '{chosen.name}' needs {need}")
    if not problem.inputs:
        raise SlipfinderError("the problem has no inputs, so it has no steps")

    reverse = reverse if chosen.kind == "reverse" else None
    scaffold = make_scaffold(task, system=system, examples=examples, chat=chat)
    decoder = Decoder(cached_model(validated(ModelSettings, model)), scaffold)
    second = Decoder(cached_model(settings.stronger), scaffold) if settings.stronger else None
    case = Case(decoder, problem, str(seed), settings.temperature, reverse, second)
    meter = Meter(preambles(filter(None, [decoder, second]), [reverse.worked] if reverse else []))
    first_pass = run(meter.watch(case.write()))
    outcome = run(meter.watch(apply(chosen, case, first_pass, threshold, budget)))
    return Solution(
        answer=str(outcome.steps[-1].value),
        steps=[step.text for step in outcome.steps],
        confidences=[step.confidence for step in outcome.steps],
        first_pass=[step.text for step in first_pass],
        changes=list(outcome.changes),
        tokens=meter.by_role({"model": decoder, "stronger": second}),
    )
