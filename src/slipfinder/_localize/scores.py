"""The formulas. Every score rises with the suspicion that a step is the first slip."""

import numpy as np

from slipfinder._localize.evidence import Indices, Matrix

_LEAST = 1e-300  # keeps the logarithm of a confidence of 0 or 1 finite


def position_means(confidence: Matrix) -> Matrix:
    return np.asarray(np.nanmean(confidence, axis=0))


def residuals(confidence: Matrix, means: Matrix) -> Matrix:
    return confidence - means


def first_slip(confidence: Matrix) -> Matrix:
    """log((1 - c[j]) * prod(c[:j])): step j is wrong, and all before it are right."""
    right = np.log(np.maximum(confidence, _LEAST))
    before = np.zeros_like(right)
    np.cumsum(right[:, :-1], axis=1, out=before[:, 1:])
    # A step that cannot be wrong stays below every step that can, however far down the chain.
    return np.where(confidence == 1, -1e300, np.log(np.maximum(1 - confidence, _LEAST)) + before)


def label_free_scores(confidence: Matrix, residual: Matrix) -> dict[str, Matrix]:
    return {"first-slip": first_slip(confidence), "detrended": -residual, "raw": -confidence}


def suspects(scores: Matrix) -> Indices:
    """Each trace's best step, counted from 1. Ties go to the earliest."""
    return np.asarray(np.nanargmax(scores, axis=1) + 1)
