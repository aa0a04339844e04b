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

_POWER = 2.8  # standard errors that a change needs, to be seen four times in five
_LEAST_CHANGE = 0.05  # that is worth settling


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
    verdict = _direction(rate["change"], "better", "worse")
    causes = []
    for name in sorted({*before.names, *after.names} - {""}):
        own = changed(before.rates(before.names == name), after.rates(after.names == name))
        causes.append({"name": name, **own, "verdict": _direction(own["change"], "grew", "shrank")})
    flips = np.flatnonzero(np.sign(was - 0.5) * np.sign(now - 0.5) < 0)
    left_out = (
        sum(len(side.verdicts) for side in (old, new)) - before.trials.sum() - after.trials.sum()
    )
    return {
        "version": 1,
        "tasks": len(shared),
        "pass_rate": rate,
        "verdict": verdict,
        "tasks_needed": _needed(rate["change"], len(shared)) if verdict == "unclear" else None,
        "flipped": [
            {"task": shared[n], "old": number(was[n]), "new": number(now[n])} for n in flips
        ],
        "causes": sorted(causes, key=lambda each: -abs(each["change"]["value"])),
        "left_out": int(left_out),
        "notes": [SAW_OUTCOME]
        if any(v.saw_answer for side in (old, new) for v in side.verdicts)
        else [],
    }


def _direction(change: Estimate, up: str, down: str) -> str:
    return up if above_zero(change) else down if below_zero(change) else "unclear"


def _needed(change: Json, tasks: int) -> int | None:
    """About how many tasks would show this change, or one of five points. None if these would."""
    error = (change["high"] - change["low"]) / (2 * Z)
    needed = math.ceil(tasks * (_POWER * error / max(abs(change["value"]), _LEAST_CHANGE)) ** 2)
    return needed if needed > tasks else None
