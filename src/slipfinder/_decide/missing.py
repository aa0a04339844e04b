"""How far the runs that are missing could move the interval of a change in the pass rate."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slipfinder._evaluate.shares import Z, change_bounds, with_imagined
from slipfinder._localize.rows import Values

_ROUNDS = 30  # of a ternary search


class TaskCounts(NamedTuple):
    """One file's runs, counted by task."""

    passed: Values
    failed: Values
    expected: Values  # with those that have no outcome, and those that are not there

    @property
    def missing(self) -> Values:
        return self.expected - self.passed - self.failed

    @property
    def lowest(self) -> Values:
        return self.passed / self.expected

    @property
    def highest(self) -> Values:
        return 1 - self.failed / self.expected


class Possible(NamedTuple):
    """Each task's change in its pass rate lies between two values."""

    least: Values
    most: Values
    trials: Values

    @classmethod
    def between(cls, old: TaskCounts, new: TaskCounts) -> "Possible":
        trials = 2 / (1 / old.expected + 1 / new.expected)
        return cls(new.lowest - old.highest, new.highest - old.lowest, trials)

    def lowest_top(self) -> float:
        """The lowest that the top of the interval could be.

        A fall shows best where all tasks change alike, so each is moved as near as it can get to
        one level. The top is convex in the changes, so a ternary search finds its minimum.
        """

        def top(level: float) -> float:
            return change_bounds(np.clip(level, self.least, self.most), self.trials)[1]

        def lowest_between(left: float, right: float) -> float:
            for _ in range(_ROUNDS):
                one, other = (2 * left + right) / 3, (left + 2 * right) / 3
                left, right = (left, other) if top(one) <= top(other) else (one, right)
            return top(left)

        # Between two neighbouring ends, the same tasks are free to move.
        ends = np.unique([-1, *self.least, *self.most, 1])
        return min(lowest_between(*pair) for pair in pairwise(ends))

    def lowest_bottom(self) -> float:
        """A bound under the bottom of the interval: the lowest mean, with the widest spread."""
        least, most = (with_imagined(each, self.trials) for each in (self.least, self.most))
        mean, count = least.mean(), len(least)
        squares = np.maximum((least - mean) ** 2, (most - mean) ** 2)
        half = Z * np.sqrt(squares.sum() / (count - 1) / count)
        return float(min(mean - half, self.least.mean()))


def could_show_a_fall(trials: Values) -> bool:
    """Whether tasks with so many trials are enough to show a fall from all passes to none."""
    return change_bounds(np.full(len(trials), -1.0), trials)[1] < 0
