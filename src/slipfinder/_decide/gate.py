"""Whether a change may go in. A gate passes only if it would however the missing runs had ended."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from slipfinder._decide.missing import Possible, TaskCounts, could_show_a_fall
from slipfinder._decide.runs import Run
from slipfinder._evaluate.bootstrap import Estimate, below_zero
from slipfinder._files import clipped
from slipfinder._localize.rows import Flags, Values

TOO_FEW_TASKS = (
    "Too few tasks have outcomes in both files to show even a fall from 100% to 0%. Runs with no "
    "group count as one task if they open with the same words; to tell them apart, give "
    "--field group=PATH."
)


class Gate(NamedTuple):
    result: Literal["pass", "fail", "cannot-tell"]
    reason: str


class Coverage:
    """The runs that each file should hold, beside those that it does.

    Each task should be in both. The new file should have as many trials of it as the old one. It
    should also have as many as of any other task, unless the old file is uneven in the same way.
    """

    def __init__(self, old: Sequence[Run], new: Sequence[Run]) -> None:
        self.tasks = sorted({run.task for run in (*old, *new)})
        places = {task: place for place, task in enumerate(self.tasks)}
        before, after = _counted(old, places), _counted(new, places)
        in_both = (before.expected > 0) & (after.expected > 0)
        is_alike = np.array_equal(before.expected[in_both], after.expected[in_both])
        own = after.expected if is_alike else after.expected.max()
        self.new = after._replace(expected=np.maximum(before.expected, own))
        self.old = before._replace(
            expected=np.where(before.expected > 0, before.expected, self.new.expected)
        )
        # A baseline may have fewer trials by design, or else because its failures were dropped.
        dropped = self.new.expected - self.old.expected
        whole = TaskCounts(self.old.passed, self.old.failed + dropped, self.new.expected)
        self._readings = [Possible.between(each, self.new) for each in (self.old, whole)]

    @property
    def _paired(self) -> Flags:
        """The tasks that have an outcome in both files."""
        return (self.old.missing < self.old.expected) & (self.new.missing < self.new.expected)

    @property
    def missing(self) -> int:
        return int(self.old.missing.sum() + self.new.missing.sum())

    @property
    def lowest_bottom(self) -> float:
        return min(each.lowest_bottom() for each in self._readings)

    def gate(self, change: Estimate, tolerate: float | None) -> Gate:
        """`change` is that of the runs that are there, and `tolerate` a fall in points."""
        if tolerate is None:
            fails = below_zero(change)
            holds = min(each.lowest_top() for each in self._readings) >= 0
            passed, failed = "No fall is shown.", "The pass rate fell."
        else:
            fails = (change["low"] or 0) < -tolerate / 100
            holds = self.lowest_bottom >= -tolerate / 100
            fall = f"A fall of more than {tolerate:g} points"
            passed, failed = f"{fall} is ruled out.", f"{fall} is not ruled out."
        if not could_show_a_fall(self._readings[0].trials[self._paired]):
            return Gate("cannot-tell", TOO_FEW_TASKS)
        if fails and (below_zero(change) or not self.missing):
            return Gate("fail", failed)
        if fails or not holds:
            return Gate("cannot-tell", f"It depends on how missing runs ended. {self.describe()}")
        return Gate("pass", passed)

    def describe(self) -> str:
        """A sentence on what is missing, with the first such task."""
        if not self.missing:
            return "The old file has fewer trials of some tasks than the new one."
        name, side = ("new", self.new) if self.new.missing.any() else ("old", self.old)
        at = int(np.argmax(side.missing > 0))
        return (
            f"Runs that are not there, or have no outcome: {self.old.missing.sum():,.0f} old and "
            f"{self.new.missing.sum():,.0f} new. For one, the {name} file lacks "
            f"{side.missing[at]:.0f} of the {side.expected[at]:.0f} outcomes of the task "
            f"'{clipped(self.tasks[at], 60)}'."
        )


def _counted(runs: Sequence[Run], places: dict[str, int]) -> TaskCounts:
    def count(*outcomes: bool | None) -> Values:
        own = [places[run.task] for run in runs if run.passed in outcomes]
        return np.bincount(np.array(own, int), minlength=len(places)).astype(float)

    return TaskCounts(count(True), count(False), count(True, False, None))
