"""Two sets of runs, paired by task: did the pass rate change, and which causes did?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._evaluate.bootstrap import Estimate, above_zero, below_zero, number, paired_change
from slipfinder._evaluate.decisions.ranking import SAW_OUTCOME
from slipfinder._evaluate.shares import Z
from slipfinder._files import Json
from slipfinder._formats.verdicts import Verdict
from slipfinder._localize.rows import Values

_FEWEST = 6  # tasks, which all change one way by chance less than one time in twenty
_POWER = 2.8  # standard errors that a change needs, to be seen four times in five
_LEAST_CHANGE = 0.05  # that is worth settling
_ONLY_FAILURES = (
    "'bisect' leaves out the runs that passed, so these lines cannot show whether the pass rate "
    "changed. For that, compare the lines of 'locate --json'."
)
_ONE_TASK = "All runs count as one task. If they are not, give 'locate' --field group=PATH."


class Side(NamedTuple):
    verdicts: Sequence[Verdict]
    names: Sequence[str | None]  # of each one's cause


class _ByTask:
    def __init__(self, side: Side, tasks: dict[str, int]) -> None:
        rows = [
            n
            for n, each in enumerate(side.verdicts)
            if each.task in tasks and each.passed is not None
        ]
        self._task = np.array([tasks[side.verdicts[row].task] for row in rows])
        self.passed = np.array([side.verdicts[row].passed for row in rows])
        self.names = np.array([side.names[row] or "" for row in rows], object)
        self.trials = np.bincount(self._task)

    def rates(self, hits: Values) -> Values:
        return np.asarray(np.bincount(self._task, hits) / self.trials)


def compared(old: Side, new: Side) -> Json:
    """What `slipfinder compare --json` prints. Each task weighs the same."""
    judged = [
        {each.task for each in side.verdicts if each.passed is not None} for side in (old, new)
    ]
    if not all(judged):
        raise SlipfinderError("no run has an outcome; give 'locate' --field passed=PATH")
    if not (shared := sorted(judged[0] & judged[1])):
        raise SlipfinderError("the two files share no task; give 'locate' --field group=PATH")
    before, after = (
        _ByTask(side, {task: n for n, task in enumerate(shared)}) for side in (old, new)
    )
    trials = 2 / (1 / before.trials + 1 / after.trials)

    def changed(was: Values, now: Values) -> Json:
        change = paired_change(now - was, trials)
        return {"old": number(was.mean()), "new": number(now.mean()), "change": change}

    was, now = before.rates(before.passed), after.rates(after.passed)
    rate = changed(was, now)
    every = [*old.verdicts, *new.verdicts]
    lacks_passes = any(each.is_bisected for each in every)
    verdict = "unclear" if lacks_passes else _direction(rate["change"], "better", "worse")
    is_by_chance = verdict == "unclear" and not lacks_passes
    causes = []
    for name in sorted({*before.names, *after.names} - {""}):
        own = changed(before.rates(before.names == name), after.rates(after.names == name))
        causes.append({"name": name, **own, "verdict": _direction(own["change"], "grew", "shrank")})
    flips = np.flatnonzero(np.sign(was - 0.5) * np.sign(now - 0.5) < 0)
    notes = {
        _ONLY_FAILURES: lacks_passes,
        _ONE_TASK: len(judged[0] | judged[1]) == 1,
        SAW_OUTCOME: any(each.saw_answer for each in every),
    }
    return {
        "version": 1,
        "tasks": len(shared),
        "pass_rate": rate,
        "verdict": verdict,
        "tasks_needed": _needed(rate["change"], len(shared)) if is_by_chance else None,
        "flipped": [
            {"task": shared[n], "old": number(was[n]), "new": number(now[n])} for n in flips
        ],
        "causes": sorted(causes, key=lambda each: -abs(each["change"]["value"])),
        "left_out": int(len(every) - before.trials.sum() - after.trials.sum()),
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
