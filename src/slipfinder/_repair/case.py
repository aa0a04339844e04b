"""All that a policy knows about one trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from slipfinder._repair.drafts import Trust
from slipfinder._tasks.inverses import Inverse
from slipfinder._trace.trace import Step, Steps


@dataclass(frozen=True)
class Case:
    """Each policy reads only what its own kind needs."""

    writer: Any  # a Writer; the policies that redo one step need one of their own kind
    steps: Steps
    threshold: float = 1.0
    budget: int = 0  # steps to question
    stronger: Any = None
    reverse: Inverse | None = None
    suspect: int | None = None  # a localizer's; None if the trace looks clean
    trust: Trust | None = None  # and its trust in a step, after any checks
    chances: Sequence[float] = ()  # and its chance of each step to be the first slip
    reasons: Sequence[str] = ()  # why each step may be wrong
    has_checks: bool = False
    passes: Callable[[str], bool | None] | None = None  # a test, for the policies that have one
    tokens: int = 0  # that those may write
    is_slip: Callable[[Steps], bool] | None = None  # for the upper bounds alone
    signal: Callable[[Step], float] | None = None  # the user's own, in the place of confidence

    def doubts(self, step: Step) -> bool:
        return (self.signal(step) if self.signal else step.confidence) < self.threshold
