"""Which steps a check looks at."""

import math
from dataclasses import dataclass

from slipfinder._trace.trace import Step, Steps


@dataclass(frozen=True)
class Budget:
    """A step without a confidence is always checked, since nothing else speaks for it."""

    below: float | None = None  # only steps of a lower confidence
    most: int | None = None  # steps of one trace

    def choose(self, steps: Steps) -> list[int]:
        """The numbers of the steps to check in a whole trace, where the least sure go first."""
        chosen = [n for n, step in enumerate(steps, 1) if math.isnan(step.confidence)]
        scored = sorted((s.confidence, n) for n, s in enumerate(steps, 1) if s.confidence >= 0)
        ranked = enumerate(number for _, number in scored)
        return sorted(chosen + [n for spent, n in ranked if self.takes(steps[n - 1], spent)])

    def takes(self, step: Step, spent: int) -> bool:
        """Whether to check this step too, when so many have been checked."""
        if math.isnan(step.confidence):
            return True
        return step.confidence < (self.below or math.inf) and spent < (self.most or math.inf)
