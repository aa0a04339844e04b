"""From each step's chance of being right to an answer, or to no answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.rows import Flags, Indices, Matrix, Rows, Values
from slipfinder._localize.scores import first_slip

LIKELY = 0.5
SOUND_STEP = 0.9  # uncalibrated, a chain of such steps is not blamed for its length
LEAD = 1.5  # how much likelier than the runner-up a suspect has to be


@dataclass(frozen=True)
class Judgement:
    p_first_slip: Values  # of each step, as are the candidates
    candidates: Flags
    p_clean: Values
    suspects: Indices
    verdicts: NDArray[np.str_]


def shares(rows: Rows, scores: Values) -> Values:
    """Each step's chance of being the first slip, given that the trace errs."""
    weights = np.exp(scores - rows.max(scores)[rows.trace])
    return np.asarray(weights / rows.sum(weights)[rows.trace])


def judge(
    p_right: Values, evidence: Evidence, threshold: float | Values, calibrated: bool
) -> Judgement:
    """`p_right` is each step's chance of being right if all before it are.

    The candidates are the likeliest steps, while those already taken hold at most `threshold`.
    """
    rows = evidence.rows
    scores = first_slip(rows, p_right)
    share, picks = shares(rows, scores), rows.best(scores)
    runner_up = rows.max(np.where(rows.position == picks[rows.trace], 0, share))
    leads = rows.max(share) >= LEAD * runner_up
    p_clean = np.multiply.reduceat(p_right, rows.starts)
    clean = p_clean >= LIKELY
    if not calibrated:  # raw confidences add up to doubt too fast, so one step must carry it
        leads &= rows.at(p_right, picks) < LIKELY
        clean = (clean & ~evidence.strict) | (rows.min(p_right) >= SOUND_STEP)
    verdicts = np.where(
        clean, np.where(evidence.doubted, "unclear", "clean"), np.where(leads, "slip", "unclear")
    )
    candidates = rows.along(mass_before, share) <= threshold + 1e-12
    return Judgement(np.exp(scores), candidates, p_clean, picks, verdicts)


def mass_before(share: Matrix) -> Matrix:
    """For each step, the share held by the steps that outrank it."""
    order = np.arange(len(share))[:, None], np.argsort(-share, axis=1, kind="stable")
    before = np.empty_like(share)
    before[order] = np.cumsum(share[order], axis=1) - share[order]
    return before
