"""Solve one problem with repair. This is the public `slipfinder.solve`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._models.driver import run
from slipfinder._models.models import for_one_call
from slipfinder._models.settings import ModelSettings, Named
from slipfinder._repair.attempt import attempt
from slipfinder._repair.case import Case
from slipfinder._repair.loop import Change
from slipfinder._repair.names import Policy, RepairSettings
from slipfinder._settings import validated
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.inverses import reverse_line
from slipfinder._tasks.writers.chains import ChainWriter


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
    threshold: float = RepairSettings().threshold,
    budget: int = RepairSettings().budget,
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
    settings = validated(RepairSettings, given | {"policies": [chosen.name]})
    needs = {
        "labels": chosen.uses_labels,
        "a task with a reverse line": chosen.kind == "reverse" and not reverse,
        "free text; see slipfinder.repair": not chosen.fits(is_free=False),
        "a study, which fits its localizer": chosen.kind == "located",
    }
    if need := next(filter(needs.get, needs), None):
        raise SlipfinderError(f"the policy '{chosen.name}' needs {need}")
    if not problem.inputs:
        raise SlipfinderError("the problem has no inputs, so it has no steps")

    scaffold = make_scaffold(task, system=system, examples=examples, chat=chat)
    by_role = {"model": validated(ModelSettings, model), "stronger": settings.stronger}
    models = for_one_call()
    writers = {
        role: ChainWriter(Decoder(models.get(named), scaffold), problem, str(seed))
        for role, named in by_role.items()
        if named
    }
    writer, second = writers["model"], writers.get("stronger")
    cost = writer.new_cost(worked=(reverse.worked,) if reverse and chosen.kind == "reverse" else ())
    cost.seen |= second.new_cost().seen if second else {}
    first_pass = run(cost.watch(writer.write()))
    case = Case(writer, first_pass, threshold, budget, second, reverse)
    outcome, _, refusal = run(attempt(chosen, case, cost))
    if refusal:
        raise refusal
    return Solution(
        answer=str(outcome.steps[-1].value),
        steps=[step.text for step in outcome.steps],
        confidences=[step.confidence for step in outcome.steps],
        first_pass=[step.text for step in first_pass],
        changes=list(outcome.changes),
        tokens=writer.tokens_by_role(cost, {role: each.model for role, each in writers.items()}),
    )
