"""A discrete-time hazard model: the chance that a step slips, if none has before it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._localize.evidence import Evidence, Flags, Indices, Matrix
from slipfinder._localize.verdict import mass_before, shares

Weights = Mapping[str, float]
LEAST_ERRING_GROUPS = 5
INNER_FOLDS = 5
_LEAST_SPREAD = 0.1  # or a feature that barely varies would get a huge weight


def p_right(weights: Weights, columns: Mapping[str, Matrix]) -> Matrix:
    odds = weights["intercept"] + sum(weights[name] * column for name, column in columns.items())
    return np.asarray(0.5 - 0.5 * np.tanh(odds / 2))


def fit(columns: Mapping[str, Matrix], at_risk: Flags, first_errors: Indices) -> dict[str, float]:
    """Logistic regression on the steps `at_risk`. A first error of 0 means a clean chain."""
    from sklearn.linear_model import LogisticRegression  # slow to import, and only fitting needs it

    inputs = np.stack([column[at_risk] for column in columns.values()], axis=1)
    slips = (np.arange(1, at_risk.shape[1] + 1) == first_errors[:, None])[at_risk]
    if slips.all() or not slips.any():
        raise SlipfinderError("a calibration needs both right and wrong steps to learn from")
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), _LEAST_SPREAD)
    model = LogisticRegression(max_iter=1000).fit((inputs - mean) / spread, slips)
    slopes = model.coef_[0] / spread
    intercept = float(model.intercept_[0] - slopes @ mean)
    return {"intercept": intercept, **dict(zip(columns, slopes.tolist(), strict=True))}


def steps_at_risk(evidence: Evidence, first_errors: Indices) -> Flags:
    """Each chain's steps up to its first slip."""
    last = np.where(first_errors > 0, first_errors, evidence.depths)
    return np.arange(evidence.confidence.shape[1]) < last[:, None]


def deal_folds(groups: Sequence[object] | Indices, erring: Flags, folds: int, seed: int) -> Indices:
    """A fold per trace. Whole groups are dealt in turn, the erring first, so all get some."""
    _, group = np.unique(np.asarray(groups), return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(group.max() + 1)
    order = np.lexsort((shuffled, np.bincount(group, erring) == 0))
    return np.asarray((np.argsort(order) % folds)[group])


def held_out(
    columns: Mapping[str, Matrix], at_risk: Flags, first_errors: Indices, folds: Indices
) -> Matrix:
    """`p_right` for every trace, from a model fitted on the other folds."""
    predicted = np.full(at_risk.shape, np.nan)
    for fold in np.unique(folds):
        test = folds == fold
        weights = fit(columns, at_risk & ~test[:, None], first_errors)
        predicted[test] = p_right(weights, {name: c[test] for name, c in columns.items()})
    return predicted


def conformal_threshold(predicted: Matrix, first_errors: Indices, coverage: float) -> float:
    """The threshold for `candidates` that holds the first slip of `coverage` of erring chains."""
    erring = np.flatnonzero(first_errors)
    before = mass_before(shares(predicted[erring]))
    needed = np.sort(before[np.arange(len(erring)), first_errors[erring] - 1])
    rank = math.ceil(coverage * (len(needed) + 1))
    return min(float(needed[rank - 1]), 1.0) if rank <= len(needed) else 1.0
