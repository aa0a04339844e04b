"""From each step's chance of being right to an answer, or to no answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slipfinder._localize.evidence import Evidence, Flags, Indices, Matrix
from slipfinder._localize.scores import first_slip, suspects

LIKELY = 0.5
SOUND_STEP = 0.9  # uncalibrated, a chain of such steps is not blamed for its length
LEAD = 1.5  # how much likelier than the runner-up a suspect has to be


@dataclass(frozen=True)
class Judgement:
    p_first_slip: Matrix
    p_clean: Matrix
    suspects: Indices
    verdicts: NDArray[np.str_]
    candidates: Flags


def shares(p_right: Matrix) -> Matrix:
    """Each step's chance of being the first slip, given that the trace errs."""
    scores = first_slip(p_right)
    weights = np.nan_to_num(np.exp(scores - np.nanmax(scores, axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def judge(
    p_right: Matrix, evidence: Evidence, threshold: float | Matrix, calibrated: bool
) -> Judgement:
    """`p_right` is each step's chance of being right if all before it are.

    The candidates are the likeliest steps, while those already taken hold at most `threshold`.
    """
    scores, share = first_slip(p_right), shares(p_right)
    picks, p_clean = suspects(scores), np.nanprod(p_right, axis=1)
    ranked = np.sort(np.pad(share, ((0, 0), (1, 0))), axis=1)
    leads = ranked[:, -1] >= LEAD * ranked[:, -2]
    clean = p_clean >= LIKELY
    if not calibrated:  # raw confidences add up to doubt too fast, so one step must carry it
        leads &= p_right[np.arange(len(picks)), picks - 1] < LIKELY
        clean &= ~np.asarray(evidence.strict)
        clean |= np.nanmin(p_right, axis=1) >= SOUND_STEP
    said = [clean & ~evidence.doubted, leads & ~clean]
    verdicts = np.select(said, ["clean", "slip"], "unclear")
    candidates = (mass_before(share) <= threshold + 1e-12) & ~np.isnan(p_right)
    return Judgement(np.exp(scores), p_clean, picks, verdicts, candidates)


def mass_before(share: Matrix) -> Matrix:
    """For each step, the share held by the steps that outrank it."""
    order = np.argsort(-share, axis=1, kind="stable")
    ranked = np.take_along_axis(share, order, axis=1)
    before = np.empty_like(share)
    np.put_along_axis(before, order, np.cumsum(ranked, axis=1) - ranked, axis=1)
    return before
