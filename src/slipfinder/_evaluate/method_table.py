"""One row of figures for each method, on the same traces and the same resamples."""

from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, Estimate, above_zero_among
from slipfinder._evaluate.named_methods import Method, filled
from slipfinder._evaluate.steps import auprc_estimate, auroc_estimate
from slipfinder._evaluate.verdicts import f1_estimate, harmonic
from slipfinder._files import Json
from slipfinder._localize.rows import Flags, Indices, Values
from slipfinder._localize.truth import Truth

REFERENCE = "detrended"  # the study's method
_THRESHOLDS = 50


def method_table(
    methods: Sequence[Method],
    found: Mapping[str, Estimate],
    guess: str,
    truth: Truth,
    folds: Indices,
    boot: Bootstrap,
    parts: Mapping[str, Flags],
) -> list[Json]:
    """A method that gave no step a score has no row.

    `found` has the first slips of those that are known already. `guess` is the best baseline, and
    `parts` break the table down.
    """
    able = [each for each in methods if each.scores is None or not np.isnan(each.scores).all()]
    hits = {each.name: each.suspects(truth.rows) == truth.first for each in able}

    def row(method: Method) -> Json:
        own, right = hits[method.name], _right(method, truth, folds)
        labels = "fitted" if method.is_fitted else "no" if right is None else "threshold"
        auroc, auprc = None, None
        if method.scores is not None:
            ranked = filled(method.scores), truth.slips, truth.rows.trace, boot
            auroc, auprc = auroc_estimate(*ranked), auprc_estimate(*ranked)
        over_guess = boot.difference(own, hits[guess], truth.erring)
        costs = np.zeros(len(own)) if method.tokens is None else method.tokens
        everything = np.ones(len(own), bool)
        return {
            "method": method.name,
            "first_slips": found.get(method.name) or boot.mean(own, truth.erring),
            "gain": boot.difference(own, hits[REFERENCE], truth.erring)
            if REFERENCE in hits
            else None,
            "over_guess": over_guess,
            "beats_guess": above_zero_among(over_guess, len(able)),
            "step_auroc": auroc,
            "step_auprc": auprc,
            "f1": None if right is None else f1_estimate(right, truth, boot),
            "labels": "outcomes" if method.needs_only_outcomes else labels,
            "is_published": method.source not in ("", "slipfinder", "Your own"),
            "tokens": boot.estimate(boot.ratios(costs, everything), everything),
            "source": method.source,
            "note": method.note,
            "by": {value: boot.mean(own, truth.erring & among) for value, among in parts.items()},
        }

    return list(map(row, able))


def _right(method: Method, truth: Truth, folds: Indices) -> Flags | None:
    """Whether each trace gets its first slip, or is rightly called clean."""
    if not truth.clean.any() or not truth.erring.any():
        return None

    if method.scores is None or len(set(folds)) < 2:
        return None
    return by_threshold(filled(method.scores), truth, folds)


def by_threshold(scores: Values, truth: Truth, folds: Indices) -> Flags:
    """Name the first step at or under a threshold, which has the best F1 on the other folds."""
    rows, right = truth.rows, np.zeros(len(folds), bool)
    lowest = rows.min(scores)
    # A trace is right for the thresholds from its first slip's score up to any earlier step's.
    is_earlier = (rows.position < truth.first[rows.trace]) | ~truth.erring[rows.trace]
    earlier = rows.min(np.where(is_earlier, scores, np.inf))
    own = np.where(truth.erring, rows.at(scores, np.maximum(truth.first, 1)), -np.inf)
    for fold in np.unique(folds):
        train = folds != fold
        seen = lowest[train & np.isfinite(lowest)]
        spread = (
            np.quantile(seen, np.linspace(0, 1, _THRESHOLDS), method="lower") if len(seen) else []
        )
        bars = np.append(-np.inf, np.unique(spread))[:, None]
        each = (own <= bars) & (bars < earlier)
        shares = (
            np.count_nonzero(each & among & train, axis=1) / max((among & train).sum(), 1)
            for among in (truth.erring, truth.clean)
        )
        right[~train] = each[np.argmax(harmonic(*shares)), ~train]
    return right
