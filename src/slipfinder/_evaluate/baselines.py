"""Guesses that ignore confidence. A localizer is worth only what it gains over the best."""

from collections.abc import Sequence

import numpy as np

from slipfinder._localize.rows import Indices
from slipfinder._localize.truth import Truth
from slipfinder._trace.trace import Trace, kind_of


def baseline_picks(traces: Sequence[Trace], truth: Truth, folds: Indices) -> dict[str, Indices]:
    picks = {
        "always-first": np.ones_like(truth.depths),
        "always-last": truth.depths,
        "position-prior": position_prior(truth),
        "first-error-prior": first_error_prior(truth, folds),
    }
    if kind_of(traces) == "text":
        # In free text, a signal summed over tokens could be no more than a step's length.
        texts = [step.text for trace in traces for step in trace.steps]
        digits = [sum(map(str.isdigit, text)) for text in texts]
        picks["longest-step"] = truth.rows.best(np.array(list(map(len, texts))))
        picks["most-digits"] = truth.rows.best(np.array(digits))
    return picks


def position_prior(truth: Truth) -> Indices:
    """The study's baseline: the position with the highest error rate, capped at the depth."""
    judged = np.bincount(truth.rows.position - 1, ~np.isnan(truth.slips))
    rates = np.bincount(truth.rows.position - 1, truth.slips == 1) / np.maximum(judged, 1)
    return np.minimum(int(rates.argmax()) + 1, truth.depths)


def first_error_prior(truth: Truth, folds: Indices) -> Indices:
    """The commonest first slip at that depth in the other folds; at any depth if none has it."""
    picks = np.ones_like(truth.depths)
    for fold in np.unique(folds):
        known = truth.erring & (folds != fold)
        for depth in np.unique(truth.depths[folds == fold]):
            same = known & (truth.depths == depth)
            seen = truth.first[same if same.any() else known & (truth.first <= depth)]
            if len(seen):
                picks[(folds == fold) & (truth.depths == depth)] = np.bincount(seen).argmax()
    return picks
