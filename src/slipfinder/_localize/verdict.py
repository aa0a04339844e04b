"""From each step's chance of being right to an answer, or to no answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.rows import Flags, Indices, Matrix, Rows, Values

LIKELY = 0.5
CONVICTS = 0.25  # with no reason and no confidence beside it, a higher number is only a hint
SOUND_STEP = 0.9  # uncalibrated, a chain of such steps is not blamed for its length
_SETTLED_CHOICE = 0.75  # under `choices`, one step below this forbids `clean`
UNCALIBRATED_SHARE = 0.9  # of the doubt, which the candidates hold
LEAD = 1.5  # how much likelier than the runner-up a suspect has to be


@dataclass(frozen=True)
class Judgement:
    p_first_slip: Values  # of each step, as are the candidates
    candidates: Flags
    p_clean: Values
    suspects: Indices
    verdicts: NDArray[np.str_]
    p_right: Values  # of each step, if all before it are


class Standing(NamedTuple):
    """All that a verdict rests on, for each trace."""

    p_clean: Values
    least: Values  # the lowest chance of being right
    is_accused: Flags  # whether the suspect's own chance is low enough to name it
    best: Values  # the suspect's share of the doubt
    runner_up: Values

    def verdicts(self, strict: Flags, doubted: Flags, calibrated: bool) -> NDArray[np.str_]:
        leads, clean = self.best >= LEAD * self.runner_up, self.p_clean >= LIKELY
        if not calibrated:  # raw confidences add up to doubt too fast, so one step must carry it
            leads &= self.is_accused
            clean &= ~strict | (self.least >= _SETTLED_CHOICE)
            clean |= self.least >= SOUND_STEP
        if_clean, if_not = np.where(doubted, "unclear", "clean"), np.where(leads, "slip", "unclear")
        return np.where(clean, if_clean, if_not)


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
    p_clean = np.multiply.reduceat(p_right, rows.starts)
    explained = np.any([checked.explained for checked in evidence.checks.values()], axis=0)
    bar = np.where(np.isnan(evidence.confidence) & ~explained, CONVICTS, LIKELY)
    failed, best = evidence.failed, rows.max(share)
    is_accused = rows.at(p_right < bar, picks) | (failed & (best > LIKELY))
    # Of a trace that is known to have failed, the chances are those given that it errs.
    p_clean, p_first_slip = p_clean * ~failed, np.where(failed[rows.trace], share, np.exp(scores))
    standing = Standing(p_clean, rows.min(p_right) * ~failed, is_accused, best, runner_up)
    doubted = evidence.doubted | (rows.sum(evidence.unknown) > 0)
    verdicts = standing.verdicts(evidence.strict, doubted, calibrated)
    candidates = rows.along(mass_before, share) <= threshold + 1e-12
    return Judgement(p_first_slip, candidates, p_clean, picks, verdicts, p_right)


def mass_before(share: Matrix) -> Matrix:
    """For each step, the share held by the steps that outrank it."""
    order = np.arange(len(share))[:, None], np.argsort(-share, axis=1, kind="stable")
    before = np.empty_like(share)
    before[order] = np.cumsum(share[order], axis=1) - share[order]
    return before
