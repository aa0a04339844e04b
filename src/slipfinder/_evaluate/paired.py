"""The difference between two runs, on the problems that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.localization import LEAST_PROBLEMS
from slipfinder._files import Json
from slipfinder._localize.rows import Indices, Values
from slipfinder._trace.trace import Trace


class Outcomes(NamedTuple):
    """By trace: 1 or 0, and NaN where the question does not arise."""

    problems: NDArray[np.object_]
    found: Values  # whether the suspect is the first slip
    right: Values  # whether the answer is

    @classmethod
    def of(cls, traces: Sequence[Trace], suspects: Indices) -> "Outcomes":
        first = np.array([trace.label and trace.label.first_error for trace in traces], float)
        right = np.array([trace.label and trace.label.answer_correct for trace in traces], float)
        problems = np.array([trace.cluster for trace in traces], object)
        return cls(problems, np.where(np.isnan(first), np.nan, first == suspects), right)


def paired(run: Outcomes, other: Outcomes, resamples: int, seed: int) -> Json | None:
    """`run` less `other`. A problem is drawn for both at once. None if too few are shared."""
    shared = set(run.problems) & set(other.problems)
    if len(shared) < LEAST_PROBLEMS:
        return None
    return {"problems": len(shared), **_differences(run, other, shared, resamples, seed)}


def lead(run: Outcomes, other: Outcomes, resamples: int, seed: int) -> Json:
    """One run's lead in first slips found. Runs on other problems are compared unpaired."""
    if found := paired(run, other, resamples, seed):
        return {"first_slip": found["first_slip"], "problems": found["problems"]}
    found = _differences(run, other, {*run.problems, *other.problems}, resamples, seed)
    return {"first_slip": found["first_slip"], "problems": 0}


def _differences(run: Outcomes, other: Outcomes, on: set[str], resamples: int, seed: int) -> Json:
    problems, found, right = map(np.concatenate, zip(run, other, strict=True))
    kept = np.array([problem in on for problem in problems])
    is_own = (np.arange(len(kept)) < len(run.problems))[kept]
    boot = Bootstrap(np.unique(problems[kept], return_inverse=True)[1], resamples, seed)

    def difference(values: Values) -> Json:
        known = ~np.isnan(values)
        samples = boot.ratios(values, known & is_own) - boot.ratios(values, known & ~is_own)
        return {**boot.estimate(samples, known)}

    return {"first_slip": difference(found[kept]), "accuracy": difference(right[kept])}
