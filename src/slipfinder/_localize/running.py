"""`first-slip` on a trace that grows, at a cost per step that does not."""

import math
from bisect import insort

import numpy as np

from slipfinder._localize.verdict import CONVICTS, SOUND, UNCALIBRATED_SHARE, Standing, mass_before

_HELD = 64  # steps, the likeliest; no other is a candidate
_LEAST = 1e-300


class Running:
    def __init__(self) -> None:
        self.steps, self.log_clean, self.least = 0, 0.0, 1.0
        self._likeliest: list[tuple[float, int, float]] = []  # -score, step, its chance

    def add(self, p_right: float) -> float:
        """Add a step. Give its chance of being the first slip, which no later step changes."""
        self.steps += 1
        score = -1e300 if p_right == 1 else math.log(max(1 - p_right, _LEAST)) + self.log_clean
        insort(self._likeliest, (-score, self.steps, p_right))
        del self._likeliest[_HELD:]
        self.log_clean += math.log(max(p_right, _LEAST))
        self.least = min(self.least, p_right)
        return math.exp(score)

    @property
    def suspect(self) -> int:
        return self._likeliest[0][1]

    def judged(self, is_doubted: bool) -> tuple[str, list[int]]:
        """The verdict and the candidates."""
        losses, steps, chances = np.array(self._likeliest).T
        weights = np.exp(losses[0] - losses)
        share = weights / weights.sum()
        flags = self.least >= SOUND, chances[0] < CONVICTS, is_doubted
        figures = (np.array([figure]) for figure in (*flags, share[0], share[1:2].sum()))
        (verdict,) = Standing(*figures).verdicts()
        chosen = mass_before(share[None])[0] <= UNCALIBRATED_SHARE + 1e-12
        return str(verdict), sorted(map(int, steps[chosen]))
