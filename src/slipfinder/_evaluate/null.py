"""The dip curve, and what it and localization look like when confidence says nothing."""

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, number
from slipfinder._evaluate.metrics import NullMetrics
from slipfinder._evaluate.steps import MOST_POSITIONS
from slipfinder._files import Json
from slipfinder._localize.formulas import Trend, label_free_scores, residuals
from slipfinder._localize.rows import Flags, Rows, Values
from slipfinder._localize.truth import Truth

_SHUFFLES = (40, 200)  # fewer for a large run, whose null varies little


def shuffled(rows: Rows, confidence: Values, rng: np.random.Generator) -> Values:
    """Confidences swapped among chains within each position: the trend stays, the signal goes."""
    result = np.empty_like(confidence)
    result[rows.by_position] = confidence[np.argsort(rows.position + rng.random(len(result)))]
    return result


def at_offset(residual: Values, truth: Truth, offset: int) -> Values:
    """Each chain's residual `offset` steps after its first slip; NaN if it has no such step."""
    step = truth.first + offset
    there = truth.erring & (step > 0) & (step <= truth.depths)
    return np.where(there, truth.rows.at(residual, np.where(there, step, 1)), np.nan)


def null_metrics(
    confidence: Values, trend: Trend, truth: Truth, boot: Bootstrap, least: int, seed: int
) -> NullMetrics:
    means, residual = trend
    rows, reach = truth.rows, min(int(truth.depths.max()), MOST_POSITIONS)
    curve = {offset: at_offset(residual, truth, offset) for offset in range(1 - reach, reach)}
    curve = {offset: at for offset, at in curve.items() if np.isfinite(at).sum() >= least}

    def hits_of(confidence: Values, residual: Values) -> dict[str, Flags]:
        scores = label_free_scores(rows, confidence, residual)
        return {name: rows.best(each) == truth.first for name, each in scores.items()}

    hits = hits_of(confidence, residual)
    rng = np.random.default_rng(seed)
    rounds = int(np.clip(10**7 // confidence.size, *_SHUFFLES))
    null_hits = {name: np.zeros(len(truth.first)) for name in hits}
    null_curve: dict[int, list[float]] = {offset: [] for offset in curve}
    for _ in range(rounds):
        mixed = shuffled(rows, confidence, rng)
        mixed_residual = residuals(rows, mixed, means)
        for name, hit in hits_of(mixed, mixed_residual).items():
            null_hits[name] += hit / rounds
        for offset, found in null_curve.items():
            found.append(float(np.nanmean(at_offset(mixed_residual, truth, offset))))

    dip: dict[str, Json] = {}
    for offset, values in curve.items():
        low, high = map(number, np.quantile(null_curve[offset], [0.025, 0.975]))
        there = np.isfinite(values)
        band = {"steps": int(there.sum()), "null_low": low, "null_high": high}
        dip[str(offset)] = {**boot.mean(values, there), **band}
    # Shuffling treats repeated chains as independent. So the gain over it is judged by problem.
    null = {
        name: {
            "shuffled": boot.mean(null_hits[name], truth.erring)["value"],
            "gain": boot.mean(hits[name] - null_hits[name], truth.erring),
        }
        for name in hits
    }
    return {"offset_residual": {k: at["value"] for k, at in dip.items()}, "dip": dip, "null": null}
