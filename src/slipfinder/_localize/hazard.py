"""A discrete-time hazard model: the chance that a step slips, if none has before it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.rows import Flags, Indices, Values
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import mass_before, shares

Weights = Mapping[str, float]
LEAST_ERRING_GROUPS = 5
INNER_FOLDS = 5
_LEAST_SPREAD = 0.1  # or a feature that barely varies would get a huge weight


def p_right(weights: Weights, columns: Mapping[str, Values]) -> Values:
    odds = weights["intercept"] + sum(weights[name] * column for name, column in columns.items())
    return np.asarray(0.5 - 0.5 * np.tanh(odds / 2))


def fit(
    columns: Mapping[str, Values], truth: Truth, among: Flags | bool = True
) -> dict[str, float]:
    """Logistic regression on the steps at risk, `among` these."""
    from sklearn.linear_model import LogisticRegression  # slow to import, and only fitting needs it

    unplaced = truth.errs_somewhere[truth.rows.trace] & among
    if unplaced.any():
        return _fit_with_outcomes(columns, truth, truth.at_risk & among, unplaced)
    steps = truth.at_risk & among
    inputs = np.stack([column[steps] for column in columns.values()], axis=1)
    slips = truth.is_first[steps]
    if slips.all() or not slips.any():
        raise SlipfinderError("a calibration needs both right and wrong steps to learn from")
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), _LEAST_SPREAD)
    model = LogisticRegression(max_iter=1000).fit((inputs - mean) / spread, slips)
    slopes = model.coef_[0] / spread
    intercept = float(model.intercept_[0] - slopes @ mean)
    return {"intercept": intercept, **dict(zip(columns, slopes.tolist(), strict=True))}


def _fit_with_outcomes(
    columns: Mapping[str, Values], truth: Truth, labelled: Flags, unplaced: Flags
) -> dict[str, float]:
    """The same model and penalty. Of an `unplaced` trace, not all the steps are right."""
    from scipy.optimize import minimize

    steps = labelled | unplaced
    if not (labelled & ~truth.is_first).any():
        raise SlipfinderError("a calibration needs traces that passed, as well as failed ones")
    inputs = np.stack([column[steps] for column in columns.values()], axis=1)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), _LEAST_SPREAD)
    design = np.column_stack([np.ones(len(inputs)), (inputs - mean) / spread])
    # A labelled slip is a failed trace of one step.
    is_wrong = (unplaced | truth.is_first)[steps]
    _, failure = np.unique(truth.rows.trace[steps][is_wrong], return_inverse=True)

    def loss(weights: Values) -> tuple[float, Values]:
        odds = design @ weights
        surprise, slipping = np.logaddexp(0, odds), 0.5 + 0.5 * np.tanh(odds / 2)
        total = np.bincount(failure, surprise[is_wrong]).clip(1e-12, 700)
        slopes = np.ones(len(odds))
        slopes[is_wrong] = -1 / np.expm1(total)[failure]
        penalized = np.append(0, weights[1:])
        value = surprise[~is_wrong].sum() - np.log(-np.expm1(-total)).sum()
        return value + penalized @ penalized / 2, design.T @ (slopes * slipping) + penalized

    intercept, *slopes = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    weights = np.array(slopes) / spread
    named = dict(zip(columns, weights.tolist(), strict=True))
    return {"intercept": float(intercept - weights @ mean), **named}


def deal_folds(groups: Sequence[object] | Indices, erring: Flags, folds: int, seed: int) -> Indices:
    """A fold per trace. Whole groups are dealt in turn, the erring first, so all get some."""
    _, group = np.unique(np.asarray(groups), return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(group.max() + 1)
    order = np.lexsort((shuffled, np.bincount(group, erring) == 0))
    return np.asarray((np.argsort(order) % folds)[group])


def held_out(columns: Mapping[str, Values], truth: Truth, folds: Indices) -> Values:
    """`p_right` for every trace, from a model fitted on the other folds."""
    predicted = np.full(len(truth.slips), np.nan)
    for fold in np.unique(folds):
        test = (folds == fold)[truth.rows.trace]
        weights = fit(columns, truth, among=~test)
        predicted[test] = p_right(weights, {name: c[test] for name, c in columns.items()})
    return predicted


def conformal_threshold(predicted: Values, truth: Truth, coverage: float) -> float:
    """The threshold for `candidates` that holds the first slip of `coverage` of erring chains."""
    rows = truth.rows
    before = rows.along(mass_before, shares(rows, first_slip(rows, predicted)))
    needed = np.sort(before[truth.is_first])
    rank = math.ceil(coverage * (len(needed) + 1))
    return min(float(needed[rank - 1]), 1.0) if rank <= len(needed) else 1.0
