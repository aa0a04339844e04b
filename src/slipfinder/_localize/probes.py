"""Linear probes on hidden states. Each turns a check's states into one more of its numbers."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._localize.evidence import Checked, Evidence
from slipfinder._localize.hazard import INNER_FOLDS, deal_folds
from slipfinder._localize.rows import Flags, Values
from slipfinder._localize.truth import Truth

Probes = Mapping[str, list[float]]  # by check: a weight per number, and last the intercept
_PENALTY = 0.01  # scikit-learn's C; there are about as many weights as steps


def with_probes(evidence: Evidence, probes: Probes) -> Evidence:
    found = {
        name: _with_number(checked, _apply(probes[name], checked, checked.has_states))
        for name, checked in evidence.checks.items()
        if name in probes
    }
    return replace(evidence, checks={**evidence.checks, **found})


def fit_probes(evidence: Evidence, truth: Truth, train: Flags) -> tuple[Evidence, Probes]:
    """Probes fitted on the traces in `train`, and the evidence with their numbers.

    Those traces get theirs from probes that saw other problems, or the hazard model fitted on them
    would trust a probe that has learned them by heart.
    """
    checks, probes = dict(evidence.checks), {}
    folds = np.full(len(train), -1)
    folds[train] = deal_folds(truth.groups[train], truth.erring[train], INNER_FOLDS, seed=0)
    for name, checked in evidence.checks.items():
        if not (stored := checked.has_states).any():
            continue
        known = stored & train[truth.rows.trace] & ~np.isnan(truth.slips)
        insides = [(folds == fold)[truth.rows.trace] for fold in np.unique(folds[train])]
        if any(len(np.unique(truth.slips[known & ~inside])) < 2 for inside in insides):
            message = (
                f"check '{name}' is left out: it has too few right or wrong steps to learn from"
            )
            warnings.warn(message, SlipfinderWarning, stacklevel=2)
            continue
        probes[name] = _fit(checked, truth, known)
        chances = _apply(probes[name], checked, stored)
        for inside in insides:
            held_out = _apply(_fit(checked, truth, known & ~inside), checked, stored & inside)
            chances = np.where(inside, held_out, chances)
        checks[name] = _with_number(checked, chances)
    return replace(evidence, checks=checks), probes


def _with_number(checked: Checked, chances: Values) -> Checked:
    return replace(checked, numbers={**checked.numbers, "right": chances})


def _fit(checked: Checked, truth: Truth, steps: Flags) -> list[float]:
    from sklearn.linear_model import LogisticRegression  # slow to import, and only fitting needs it

    right = truth.slips[steps] == 0
    states = np.stack(list(checked.states[steps])).astype(np.float32)
    mean, spread = states.mean(axis=0), states.std(axis=0) + 1e-6
    model = LogisticRegression(C=_PENALTY, max_iter=1000, tol=1e-3)
    slopes = model.fit((states - mean) / spread, right).coef_[0] / spread
    return [*slopes.tolist(), float(model.intercept_[0] - slopes @ mean)]


def _apply(weights: list[float], checked: Checked, steps: Flags) -> Values:
    chances = np.full(steps.shape, np.nan)
    if steps.any():
        if (states := np.stack(list(checked.states[steps]))).shape[1] != len(weights) - 1:
            raise SlipfinderError("the probe was fitted on another model, or with other settings")
        odds = states.astype(np.float32) @ np.array(weights[:-1], np.float32) + weights[-1]
        chances[steps] = 0.5 + 0.5 * np.tanh(odds / 2)
    return chances
