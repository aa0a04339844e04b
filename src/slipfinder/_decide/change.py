"""Two sets of runs, paired by task: did the pass rate change, and which causes did?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slipfinder._decide.gate import Coverage, Gate
from slipfinder._decide.ranking import SAW_OUTCOME
from slipfinder._decide.runs import Run
from slipfinder._errors import SlipfinderError
from slipfinder._evaluate.bootstrap import Estimate, above_zero, below_zero, number, paired_change
from slipfinder._evaluate.shares import Z
from slipfinder._files import Json
from slipfinder._localize.rows import Values

_FEWEST = 6  # tasks, which all change one way by chance less than one time in twenty
_POWER = 2.8  # standard errors that a change needs, to be seen four times in five
_LEAST_CHANGE = 0.05  # that is worth settling
_ONLY_FAILURES = (
    "'bisect' leaves out the runs that passed, so these lines cannot show whether the pass rate "
    "changed. For that, compare the runs themselves."
)
_ONE_TASK = "All runs count as one task. If they are not, give --field group=PATH."


class Side(NamedTuple):
    runs: Sequence[Run]
    names: Sequence[str | None]  # of each one's cause

    @property
    def tasks(self) -> set[str]:
        """Those of which some run has an outcome."""
        return {run.task for run in self.runs if run.passed is not None}


class _ByTask:
    def __init__(self, side: Side, tasks: dict[str, int]) -> None:
        rows = [
            n for n, run in enumerate(side.runs) if run.task in tasks and run.passed is not None
        ]
        self._task = np.array([tasks[side.runs[row].task] for row in rows])
        self.passed = np.array([side.runs[row].passed for row in rows])
        self.names = np.array([side.names[row] or "" for row in rows], object)
        self.trials = np.bincount(self._task)

    def rates(self, hits: Values) -> Values:
        return np.asarray(np.bincount(self._task, hits) / self.trials)


def compare_sides(old: Side, new: Side, tolerate: float | None) -> Json:
    """What `slipfinder compare --json` prints. Each task weighs the same."""
    for name, side in {"old": old, "new": new}.items():
        if not side.tasks:
            raise SlipfinderError(f"no {name} run has an outcome; give --field passed=PATH")
    if not (shared := sorted(old.tasks & new.tasks)):
        raise SlipfinderError("the two files share no task; give --field group=PATH")
    places = {task: place for place, task in enumerate(shared)}
    before, after = _ByTask(old, places), _ByTask(new, places)
    trials = 2 / (1 / before.trials + 1 / after.trials)

    def changed(was: Values, now: Values) -> Json:
        change = paired_change(now - was, trials)
        return {"old": number(was.mean()), "new": number(now.mean()), "change": change}

    was, now = before.rates(before.passed), after.rates(after.passed)
    rate, coverage = changed(was, now), Coverage(old.runs, new.runs)
    every = [*old.runs, *new.runs]
    verdict, gate = (
        _direction(rate["change"], "better", "worse"),
        coverage.gate(rate["change"], tolerate),
    )
    is_by_chance = verdict == "unclear"
    if verdict == "better" and coverage.missing and coverage.lowest_bottom <= 0:
        verdict = "unclear"
    if lacks_passes := any(run.found and run.found.is_bisected for run in every):
        verdict, is_by_chance, gate = "unclear", False, Gate("cannot-tell", _ONLY_FAILURES)

    causes = []
    are_located = all(run.found for run in every)  # or each cause would seem to have gone
    for name in sorted({*before.names, *after.names} - {""}) if are_located else ():
        own = changed(before.rates(before.names == name), after.rates(after.names == name))
        causes.append({"name": name, **own, "verdict": _direction(own["change"], "grew", "shrank")})
    crossed = np.flatnonzero(np.abs(np.sign(was - 0.5) - np.sign(now - 0.5)) > 0)
    flips = sorted(crossed, key=lambda n: now[n] - was[n])  # the worse first
    notes = {
        _ONLY_FAILURES: lacks_passes,
        coverage.describe(): coverage.missing and not lacks_passes,
        _ONE_TASK: len(coverage.tasks) == 1,
        SAW_OUTCOME: any(run.found and run.found.saw_answer for run in every),
    }
    return {
        "version": 1,
        "tasks": len(shared),
        "pass_rate": rate,
        "verdict": verdict,
        "gate": gate.result,
        "gate_reason": gate.reason,
        "tasks_needed": _needed(rate["change"], len(shared)) if is_by_chance else None,
        "flipped": [
            {"task": shared[n], "old": number(was[n]), "new": number(now[n])} for n in flips
        ],
        "causes": sorted(causes, key=lambda each: -abs(each["change"]["value"])),
        "left_out": int(len(every) - before.trials.sum() - after.trials.sum()),
        "missing": coverage.missing,
        "notes": [note for note, applies in notes.items() if applies],
    }


def _direction(change: Estimate, up: str, down: str) -> str:
    return up if above_zero(change) else down if below_zero(change) else "unclear"


def _needed(change: Json, tasks: int) -> int:
    """About how many tasks would show this change, or one of five points. Maybe these would."""
    visible = _POWER * (change["high"] - change["low"]) / (2 * Z)
    if visible <= _LEAST_CHANGE:
        return tasks
    needed = math.ceil(tasks * (visible / max(abs(change["value"]), _LEAST_CHANGE)) ** 2)
    return max(needed, tasks + 1, _FEWEST)
