"""Traces of any lengths, with their steps end to end. Work follows the number of steps in all."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]  # a number for each step, or for each trace
Matrix = NDArray[np.float64]  # a row per trace and a column per position, with NaN past its end
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Rows:
    """Which step belongs to which trace."""

    def __init__(self, depths: Sequence[int] | Indices) -> None:
        self.depths: Indices = np.asarray(depths)
        self.starts: Indices = self.depths.cumsum() - self.depths
        self.trace: Indices = np.arange(len(self.depths)).repeat(self.depths)  # of each step
        self.position: Indices = np.arange(1, len(self.trace) + 1) - self.starts[self.trace]

    @cached_property
    def by_position(self) -> Indices:
        return np.argsort(self.position, kind="stable")

    def at(self, values: NDArray[Any], steps: Indices) -> NDArray[Any]:
        """Each trace's value at one of its steps, counted from 1."""
        return np.asarray(values[self.starts + steps - 1])

    def sum(self, values: NDArray[Any]) -> Values:
        return np.add.reduceat(values, self.starts, dtype=float)

    def any(self, flags: Flags) -> Flags:
        return np.logical_or.reduceat(flags, self.starts)

    def min(self, values: Values) -> Values:
        return np.minimum.reduceat(values, self.starts)

    def max(self, values: Values) -> Values:
        return np.maximum.reduceat(values, self.starts)

    def best(self, scores: Values) -> Indices:
        """Each trace's highest step, counted from 1. Ties go to the earliest."""
        is_best = scores == self.max(scores)[self.trace]
        return np.minimum.reduceat(np.where(is_best, self.position, len(scores)), self.starts)

    def along(self, formula: Callable[[Matrix], Matrix], values: Values) -> Values:
        """Apply a formula that looks along each row of a matrix."""
        if len(self.depths) == 1:
            return np.asarray(formula(values[None])[0])
        result = np.empty(len(values))
        for steps, present in self._alike:
            matrix = np.full(present.shape, np.nan)
            matrix[present] = values[steps]
            result[steps] = formula(matrix)[present]
        return result

    @cached_property
    def _alike(self) -> list[tuple[Indices, Flags]]:
        """Traces within a factor of two in length share a matrix, so padding at most doubles it."""
        sizes = np.log2(self.depths).astype(int)
        groups = ((sizes == size, self.depths[sizes == size]) for size in np.unique(sizes))
        return [
            (np.flatnonzero(chosen[self.trace]), np.arange(depths.max()) < depths[:, None])
            for chosen, depths in groups
        ]
