"""Guesses that ignore confidence. A localizer is worth only what it gains over the best."""

from collections.abc import Sequence

import numpy as np

from slipfinder._localize.evidence import Indices, padded
from slipfinder._localize.scores import suspects
from slipfinder._localize.truth import Truth
from slipfinder._trace import Trace, kind_of


def baseline_picks(traces: Sequence[Trace], truth: Truth, folds: Indices) -> dict[str, Indices]:
    picks = {
        "always-first": np.ones_like(truth.depths),
        "always-last": truth.depths,
        "position-prior": position_prior(truth),
        "first-error-prior": first_error_prior(truth, folds),
    }
    if kind_of(traces) == "text":
        # In free text, a signal summed over tokens could be no more than a step's length.
        texts = [[step.text for step in trace.steps] for trace in traces]
        digits = [[sum(map(str.isdigit, text)) for text in row] for row in texts]
        picks["longest-step"] = suspects(padded([list(map(len, row)) for row in texts]))
        picks["most-digits"] = suspects(padded(digits))
    return picks


def position_prior(truth: Truth) -> Indices:
    """As published: the position with the highest error rate in the same data, capped at depth."""
    judged = np.count_nonzero(~np.isnan(truth.slips), axis=0)
    rates = np.nansum(truth.slips, axis=0) / np.maximum(judged, 1)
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
