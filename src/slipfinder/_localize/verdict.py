"""From each step's chance of being right to an answer, or to no answer.

The bars are set so that `clean` is right 9 times in 10, and a trace called `slip` has an error 8
times in 10. benchmarks/verdicts.py measures both.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.rows import Flags, Indices, Matrix, Rows, Values

LIKELY = 0.5
SOUND = 0.9  # uncalibrated, the chance of being right that every step of a clean trace has
CONVICTS = 0.25  # uncalibrated, a step under this is a slip; a higher number alone is a hint
SURELY_CLEAN, LIKELY_WRONG = 0.95, 0.2  # of p_clean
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

    is_sound: Flags
    is_accused: Flags  # whether the suspect is unlikely enough to be named
    is_doubted: Flags
    best: Values  # the suspect's share of the doubt
    runner_up: Values

    def verdicts(self) -> NDArray[np.str_]:
        is_slip = self.is_accused & (self.best >= LEAD * self.runner_up)
        return np.where(
            self.is_sound & ~self.is_doubted, "clean", np.where(is_slip, "slip", "unclear")
        )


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
    rows, failed = evidence.rows, evidence.failed
    scores = first_slip(rows, p_right)
    share, picks = shares(rows, scores), rows.best(scores)
    best = rows.max(share)
    runner_up = rows.max(np.where(rows.position == picks[rows.trace], 0, share))
    # Of a trace that is known to have failed, the chances are those given that it errs.
    p_clean = np.where(failed, 0, np.multiply.reduceat(p_right, rows.starts))
    p_first_slip = np.where(failed[rows.trace], share, np.exp(scores))
    if calibrated:
        is_sound, is_accused = p_clean >= SURELY_CLEAN, p_clean <= LIKELY_WRONG
    else:  # raw confidences add up to doubt too fast, so each step is judged by itself
        is_sound = ~failed & ~rows.any((p_right < SOUND) | ~_can_be_vouched_for(evidence))
        bars = np.where(_has_support(evidence, p_clean), LIKELY, CONVICTS)
        is_accused = rows.at(p_right < bars, picks) | (failed & (best > LIKELY))
    is_doubted = evidence.doubted | rows.any(evidence.unknown | evidence.disproved)
    verdicts = Standing(is_sound, is_accused, is_doubted, best, runner_up).verdicts()
    candidates = rows.along(mass_before, share) <= threshold + 1e-12
    return Judgement(p_first_slip, candidates, p_clean, picks, verdicts, p_right)


def _can_be_vouched_for(evidence: Evidence) -> Flags:
    """The steps with a confidence that can show them to be right, or with a check that does."""
    by_checks = [checked.best >= SOUND for checked in evidence.checks.values()]
    return np.asarray(np.any([evidence.vouches[evidence.rows.trace], *by_checks], axis=0))


def _has_support(evidence: Evidence, p_clean: Values) -> Flags:
    """The steps whose doubt a check explains, or the whole trace's low confidence bears out.

    In free text it cannot, since the doubts of many tokens add up in any trace.
    """
    is_doubtful = (~evidence.is_text & (p_clean <= LIKELY_WRONG))[evidence.rows.trace]
    explained = [checked.explained for checked in evidence.checks.values()]
    return np.asarray(np.any([is_doubtful & ~np.isnan(evidence.confidence), *explained], axis=0))


def mass_before(share: Matrix) -> Matrix:
    """For each step, the share held by the steps that outrank it."""
    order = np.arange(len(share))[:, None], np.argsort(-share, axis=1, kind="stable")
    before = np.empty_like(share)
    before[order] = np.cumsum(share[order], axis=1) - share[order]
    return before
