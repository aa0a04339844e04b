"""The dip curve, and what it and localization look like when confidence says nothing."""

import numpy as np

from slipfinder._evaluation.bootstrap import Bootstrap, number
from slipfinder._evaluation.metrics import NullMetrics
from slipfinder._evaluation.steps import MOST_POSITIONS
from slipfinder._files import Json
from slipfinder._localize.evidence import Matrix
from slipfinder._localize.scores import label_free_scores, position_means, suspects
from slipfinder._localize.truth import Truth

_SHUFFLES = (40, 200)  # fewer for a large run, whose null varies little


def shuffled(confidence: Matrix, rng: np.random.Generator) -> Matrix:
    """Confidences swapped among chains within each position: the trend stays, the signal goes."""
    result = confidence.copy()
    for column in result.T:
        present = ~np.isnan(column)
        column[present] = rng.permutation(column[present])
    return result


def at_offset(residual: Matrix, truth: Truth, offset: int) -> Matrix:
    """Each chain's residual `offset` steps after its first slip; NaN if it has no such step."""
    index = truth.first - 1 + offset
    there = truth.erring & (index >= 0) & (index < truth.depths)
    return np.where(there, residual[np.arange(len(index)), np.where(there, index, 0)], np.nan)


def null_metrics(
    confidence: Matrix, residual: Matrix, truth: Truth, boot: Bootstrap, least: int, seed: int
) -> NullMetrics:
    reach = min(confidence.shape[1], MOST_POSITIONS)
    curve = {offset: at_offset(residual, truth, offset) for offset in range(1 - reach, reach)}
    curve = {offset: at for offset, at in curve.items() if np.isfinite(at).sum() >= least}
    hits = {
        k: suspects(s) == truth.first for k, s in label_free_scores(confidence, residual).items()
    }

    rng, means = np.random.default_rng(seed), position_means(confidence)
    rounds = int(np.clip(10**7 // confidence.size, *_SHUFFLES))
    null_hits = {name: np.zeros(len(confidence)) for name in hits}
    null_curve: dict[int, list[float]] = {offset: [] for offset in curve}
    for _ in range(rounds):
        mixed = shuffled(confidence, rng)
        mixed_residual = mixed - means
        for name, scores in label_free_scores(mixed, mixed_residual).items():
            null_hits[name] += (suspects(scores) == truth.first) / rounds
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
