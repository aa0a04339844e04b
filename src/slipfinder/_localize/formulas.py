"""The formulas. Every score rises with the suspicion that a step is the first slip."""

from typing import NamedTuple

import numpy as np

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.rows import Matrix, Rows, Values

_LEAST = 1e-300  # keeps the logarithm of a confidence of 0 or 1 finite


def position_means(rows: Rows, confidence: Values) -> Values:
    """NaN at a position where no step has a confidence."""
    totals = np.bincount(rows.position - 1, np.nan_to_num(confidence))
    counts = np.bincount(rows.position - 1, ~np.isnan(confidence))
    return totals / np.where(counts, counts, np.nan)


def residuals(rows: Rows, confidence: Values, means: Values) -> Values:
    return confidence - means[rows.position - 1]


class Trend(NamedTuple):
    means: Values  # by position
    residuals: Values  # of each step

    @classmethod
    def of(cls, evidence: Evidence) -> "Trend":
        means = position_means(evidence.rows, evidence.confidence)
        return cls(means, residuals(evidence.rows, evidence.confidence, means))


def first_slip(rows: Rows, confidence: Values) -> Values:
    """log((1 - c[j]) * prod(c[:j])): step j is wrong, and all before it are right."""
    confidence = np.nan_to_num(confidence, nan=1)  # where there is none, there is no doubt
    before = rows.along(_sum_before, np.log(np.maximum(confidence, _LEAST)))
    # A step that cannot be wrong stays below every step that can, however far down the chain.
    return np.where(confidence == 1, -1e300, np.log(np.maximum(1 - confidence, _LEAST)) + before)


def label_free_scores(rows: Rows, confidence: Values, residual: Values) -> dict[str, Values]:
    detrended, raw = (np.nan_to_num(-each, nan=-np.inf) for each in (residual, confidence))
    return {"first-slip": first_slip(rows, confidence), "detrended": detrended, "raw": raw}


def _sum_before(values: Matrix) -> Matrix:
    before = np.zeros_like(values)
    np.cumsum(values[:, :-1], axis=1, out=before[:, 1:])
    return before
