"""With no labels: each step's chance of being right, from whatever evidence there is."""

import numpy as np

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.rows import Flags, Values
from slipfinder._localize.verdict import CONVICTS, LIKELY

_CLIP = 1e-4
# The least chance that all steps before a convicted one are right. With less, one could rival it.
_BEFORE_A_CONVICTION = 0.7


def default_rule(evidence: Evidence) -> Values:
    rows, confidence = evidence.rows, evidence.confidence
    by_checks = np.full_like(confidence, np.nan)
    proved, explained = np.zeros((2, len(confidence)), bool)
    for checked in evidence.checks.values():
        by_checks = _fused(by_checks, checked.best)
        proved |= checked.best == 0
        explained |= checked.explained & (checked.best < LIKELY)
    by_checks[proved] = 0

    # Steps of which nothing is known share even odds, so a long trace is not blamed for its length.
    even = 0.5 ** (1 / rows.depths[rows.trace])
    p_right = np.where(evidence.unknown, even, _fused(confidence, by_checks))

    convicted = proved | (explained & (by_checks < LIKELY))
    convicted |= np.isnan(confidence) & (by_checks < CONVICTS)
    p_right = np.where(convicted, np.minimum(p_right, by_checks), p_right)
    return _outweighed(evidence, p_right, convicted) if convicted.any() else p_right


def _fused(prior: Values, chance: Values) -> Values:
    """Multiply the odds of two chances. Where one is NaN, take the other."""
    first, second = np.clip(prior, _CLIP, 1 - _CLIP), np.minimum(chance, 1 - _CLIP)
    both = first * second / (first * second + (1 - first) * (1 - second))
    return np.where(np.isnan(both), np.fmax(prior, chance), both)


def _outweighed(evidence: Evidence, p_right: Values, convicted: Flags) -> Values:
    """Shrink the doubt before each trace's first convicted step, so that no length can hide it."""
    rows = evidence.rows
    first = rows.best(convicted.astype(float))  # step 1, in a trace that has none
    before = rows.position < first[rows.trace]
    logs = np.log(np.maximum(p_right, _CLIP)) * before
    most = np.log(_BEFORE_A_CONVICTION)
    share = most / np.minimum(rows.sum(logs), most)
    return np.where(before, np.exp(logs * share[rows.trace]), p_right)
