"""Step by step: the trend over positions, and how well confidence tells wrong from right."""

from collections.abc import Callable

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, Estimate, number
from slipfinder._evaluate.metrics import StepMetrics
from slipfinder._files import Json
from slipfinder._localize.formulas import Trend
from slipfinder._localize.rows import Indices, Values
from slipfinder._localize.truth import Truth

MOST_POSITIONS = 50  # that get figures of their own
_RANK_BINS = 256


def _auroc(wrong: Values, right: Values) -> Values:
    """The chance that a wrong step lies below a right one, from counts by rising confidence."""
    below = np.cumsum(wrong, axis=-1) - wrong / 2
    with np.errstate(invalid="ignore"):
        return np.asarray((below * right).sum(-1) / (wrong.sum(-1) * right.sum(-1)))


def _auprc(wrong: Values, right: Values) -> Values:
    """The mean precision at each wrong step, if all up to its confidence are flagged."""
    found, flagged = np.cumsum(wrong, axis=-1), np.cumsum(wrong + right, axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray((wrong * found / np.maximum(flagged, 1e-12)).sum(-1) / wrong.sum(-1))


Area = Callable[[Values, Values], Values]


def auroc(confidence: Values, slips: Values, area: Area = _auroc) -> float | None:
    judged = ~np.isnan(slips + confidence)
    if not judged.any():
        return None
    _, rank = np.unique(confidence[judged], return_inverse=True)
    counts = (np.bincount(rank, slips[judged] == label).astype(float) for label in (1, 0))
    return number(area(*counts))


def auroc_estimate(
    confidence: Values, slips: Values, trace: Indices, boot: Bootstrap, area: Area = _auroc
) -> Estimate:
    """The value is exact. The resamples round ranks into bins, to stay fast."""
    judged = ~np.isnan(slips + confidence)
    values = confidence[judged]
    bins = np.searchsorted(np.sort(values), values) * _RANK_BINS // max(len(values), 1)
    cell = boot.units[trace[judged]] * _RANK_BINS + bins
    counts = (np.bincount(cell, slips[judged] == label, boot.size * _RANK_BINS) for label in (1, 0))
    # Whole numbers of this size are exact in float32, which halves the time.
    weights = boot.weights.astype(np.float32)
    resampled = (weights @ count.reshape(boot.size, -1).astype(np.float32) for count in counts)
    samples = area(*(each.astype(float) for each in resampled))
    return boot.estimate(samples, np.bincount(trace, judged) > 0) | {
        "value": auroc(confidence, slips, area)
    }


def auprc_estimate(confidence: Values, slips: Values, trace: Indices, boot: Bootstrap) -> Estimate:
    return auroc_estimate(confidence, slips, trace, boot, _auprc)


def _centred_on(mean: float, spread: Estimate) -> Estimate:
    """The mean that de-trending took away, with the bootstrap's interval around it."""
    value = number(mean)
    if value is None or spread["value"] is None or spread["low"] is None or spread["high"] is None:
        return {"value": value, "low": None, "high": None}
    shift = value - spread["value"]
    return {
        "value": value,
        "low": number(spread["low"] + shift),
        "high": number(spread["high"] + shift),
    }


def step_metrics(confidence: Values, trend: Trend, truth: Truth, boot: Bootstrap) -> StepMetrics:
    positions: Json = {}
    for step in range(1, min(truth.depths.max(), MOST_POSITIONS) + 1):
        there, steps = truth.depths >= step, np.minimum(step, truth.depths)
        values, slips = (
            np.where(there, truth.rows.at(each, steps), np.nan)
            for each in (confidence, truth.slips)
        )
        positions[str(step)] = {
            "steps": int(np.count_nonzero(there)),
            "confidence": _centred_on(trend.means[step - 1], boot.mean(values, ~np.isnan(values))),
            "error_rate": boot.mean(slips, ~np.isnan(slips)),
            "auroc": auroc(values, slips),
        }
    pooled = {
        "raw": auroc_estimate(confidence, truth.slips, truth.rows.trace, boot),
        "detrended": auroc_estimate(trend.residuals, truth.slips, truth.rows.trace, boot),
    }
    return {
        "step_error_rate": number(np.nanmean(truth.slips)) if truth.known.any() else None,
        "auroc": {name: estimate["value"] for name, estimate in pooled.items()},
        "auroc_intervals": pooled,
        "position_mean": {key: at["confidence"]["value"] for key, at in positions.items()},
        "positions": positions,
    }
