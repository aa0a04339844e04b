"""95% intervals that resample whole problems, since a problem's chains rise and fall together."""

from statistics import NormalDist
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from slipfinder._evaluate.shares import change_bounds, share_bounds, wilson
from slipfinder._localize.rows import Flags, Indices, Values

_MOST_UNITS = 2000  # more problems are pooled at random, which keeps the variance and saves time
_FEW = 30  # problems, under which a bootstrap of a share is too narrow
_FEW_DIFFER = 10  # the same, of the problems on which two methods differ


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
        found = self.estimate(self.ratios(values, among), among)
        hits = np.where(among, values, 0)
        if found["low"] is None or found["high"] is None or not np.isin(hits, (0, 1)).all():
            return found
        totals = np.bincount(self.units, among).astype(float)
        if np.count_nonzero(totals) >= _FEW and found["low"] < found["high"] and hits.any():
            return found
        return _widened(found, *share_bounds(np.bincount(self.units, hits).astype(float), totals))

    def difference(self, one: NDArray[Any], other: NDArray[Any], among: Flags) -> Estimate:
        """The paired difference of two shares."""
        changes = np.where(among, 1.0 * one - other, 0)
        found = self.estimate(self.ratios(changes, among), among)
        sums, totals = (np.bincount(self.units, each) for each in (changes, among))
        is_enough = np.count_nonzero(totals) >= _FEW and np.count_nonzero(sums) >= _FEW_DIFFER
        if one is other or (is_enough and found["low"] != found["high"]) or not totals.any():
            return found
        held = totals > 0
        trials = totals[held].astype(float)
        return _widened(found, *change_bounds(sums[held] / trials, trials))

    def estimate(self, samples: Values, among: Flags) -> Estimate:
        """A value with its interval, from a statistic's value in the data and in each resample."""
        valid = samples[1:][np.isfinite(samples[1:])]
        problems = int(np.count_nonzero(np.bincount(self.units[among])))
        if problems < 2 or not len(valid):
            return {"value": number(samples[0]), "low": None, "high": None}
        low, high = np.quantile(valid, [0.025, 0.975])
        if low == high == 1:  # resampling a perfect score shows no doubt, however few the problems
            low = wilson(1, problems)[0]
        return {"value": number(samples[0]), "low": number(low), "high": number(high)}


def _widened(found: Estimate, low: float, high: float) -> Estimate:
    """The estimate, with an interval that holds these bounds too."""
    if found["low"] is None or found["high"] is None:
        return found
    return found | {"low": number(min(low, found["low"])), "high": number(max(high, found["high"]))}


def above_zero(estimate: Estimate) -> bool:
    return estimate["low"] is not None and estimate["low"] > 0


def above_zero_among(estimate: Estimate, comparisons: int) -> bool:
    """Whether it is above zero with its interval widened for so many comparisons (Bonferroni)."""
    if estimate["value"] is None or estimate["low"] is None:
        return False
    widening = NormalDist().inv_cdf(0.025 / comparisons) / NormalDist().inv_cdf(0.025)
    return estimate["value"] - widening * (estimate["value"] - estimate["low"]) > 0


def below_zero(estimate: Estimate) -> bool:
    return estimate["high"] is not None and estimate["high"] < 0


def clustered_share(hits: Values, totals: Values) -> Estimate:
    """A share of traces, from each problem's hits and traces. It needs no resampling."""
    if not totals.any():
        return {"value": None, "low": None, "high": None}
    low, high = share_bounds(hits, totals)
    return {"value": number(hits.sum() / totals.sum()), "low": number(low), "high": number(high)}


def paired_change(changes: Values, trials: Values) -> Estimate:
    low, high = change_bounds(changes, trials)
    return {"value": number(changes.mean()), "low": number(low), "high": number(high)}
