"""95% intervals that resample whole problems, since a problem's chains rise and fall together."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from slipfinder._localize.rows import Flags, Indices, Values

_MOST_UNITS = 2000  # more problems are pooled at random, which keeps the variance and saves time


class Estimate(TypedDict):
    """`value` is None with nothing to measure; the bounds are None with a single problem."""

    value: float | None
    low: float | None
    high: float | None


def number(value: Any) -> float | None:
    """A figure as it is stored."""
    return round(float(value), 6) + 0.0 if np.isfinite(value) else None


class Bootstrap:
    """All statistics use the same resamples, so that differences between them are paired."""

    def __init__(self, groups: Indices, resamples: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.size = min(int(groups.max()) + 1, _MOST_UNITS)
        self.units = rng.permutation(groups.max() + 1)[groups] % self.size
        drawn = rng.multinomial(self.size, np.full(self.size, 1 / self.size), resamples)
        self.weights = np.vstack([np.ones(self.size), drawn])  # row 0 is the data as it stands

    def totals(self, values: NDArray[Any]) -> Values:
        """The sum of a per-trace value, in the data and in each resample."""
        return np.asarray(self.weights @ np.bincount(self.units, values, self.size))

    def ratios(self, values: NDArray[Any], among: NDArray[Any]) -> Values:
        with np.errstate(invalid="ignore"):
            return self.totals(np.where(among, values, 0)) / self.totals(among)

    def mean(self, values: NDArray[Any], among: Flags | None = None) -> Estimate:
        among = np.ones(len(values), dtype=bool) if among is None else among
        return self.estimate(self.ratios(values, among), among)

    def estimate(self, samples: Values, among: Flags) -> Estimate:
        """A value with its interval, from a statistic's value in the data and in each resample."""
        valid = samples[1:][np.isfinite(samples[1:])]
        if np.count_nonzero(np.bincount(self.units[among])) < 2 or not len(valid):
            return {"value": number(samples[0]), "low": None, "high": None}
        low, high = np.quantile(valid, [0.025, 0.975])
        return {"value": number(samples[0]), "low": number(low), "high": number(high)}


def above_zero(estimate: Estimate) -> bool:
    return estimate["low"] is not None and estimate["low"] > 0


def below_zero(estimate: Estimate) -> bool:
    return estimate["high"] is not None and estimate["high"] < 0
