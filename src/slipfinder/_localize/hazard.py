"""A discrete-time hazard model: the chance that a step slips, if none has before it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._localize.evidence import Evidence, Flags, Indices, Matrix
from slipfinder._localize.verdict import judge, mass_before

Weights = Mapping[str, float]
FEATURES = ("logit", "is_first", "is_second", "first_logit", "lowest_later")
# Steps of free text differ in length and kind, so two more of their signals are weighed.
TEXT_EXTRAS = ("all", "signs")
TEXT_FEATURES = (
    *("surprise", "surprise_all", "surprise_signs"),
    *("one_over_position", "share_done", "is_last"),
)
LEAST_ERRING_GROUPS = 5
_CLIP = 1e-4
_LEAST_SPREAD = 0.1  # or a feature that barely varies would get a huge weight


def logit(probability: Matrix) -> Matrix:
    clipped = np.clip(probability, _CLIP, 1 - _CLIP)
    return np.log(clipped / (1 - clipped))


def features(evidence: Evidence) -> dict[str, Matrix]:
    """None grows with position, so that a chain longer than any fitted one stays in range."""
    confidence = evidence.confidence
    position = np.broadcast_to(np.arange(1, confidence.shape[1] + 1), confidence.shape)
    if evidence.extras:
        signals = confidence, *(evidence.extras[name] for name in TEXT_EXTRAS)
        depths = evidence.depths[:, None]
        places = 1 / position, (position - 0.5) / depths, 1.0 * (position == depths)
        return dict(zip(TEXT_FEATURES, (*map(_log_surprise, signals), *places), strict=True))
    later = np.pad(confidence[:, 1:], ((0, 0), (0, 1)), constant_values=1)
    lowest_later = np.fmin.accumulate(later[:, ::-1], axis=1)[:, ::-1]
    is_first, is_second, own = 1.0 * (position == 1), 1.0 * (position == 2), logit(confidence)
    columns = own, is_first, is_second, is_first * own, lowest_later
    return dict(zip(FEATURES, columns, strict=True))


def _log_surprise(probability: Matrix) -> Matrix:
    """A product over many tokens can be tiny, so a logit would clip it or be ruled by it."""
    return np.log(0.1 - np.log(np.maximum(probability, 1e-300)))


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
    before = mass_before(judge(predicted[erring], calibrated=True).share)
    needed = np.sort(before[np.arange(len(erring)), first_errors[erring] - 1])
    rank = math.ceil(coverage * (len(needed) + 1))
    return min(float(needed[rank - 1]), 1.0) if rank <= len(needed) else 1.0
