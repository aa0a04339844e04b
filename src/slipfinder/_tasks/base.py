"""What a task is. Both names are public."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Protocol


@dataclass(frozen=True)
class Problem:
    """A start value and one input per step.

    `facts` fill further placeholders in the task's templates. Problems with the same `group`
    are resampled and held out together; by default, those with the same question.
    """

    start: str
    inputs: Sequence[str]
    facts: Mapping[str, str] = field(default_factory=dict)
    group: str = ""


class Task(Protocol):
    """A family of problems in which each step turns the previous value into the next.

    A task may also have `reverse`: a line, with {value} and {input}, that the previous value
    completes. Repair uses it to check a step backwards. So does the check `reverse`, unless the
    task has `inverses`: pairs of such a line and what completes it, 'previous' or 'input'.
    """

    @property
    def values(self) -> range | Sequence[str]:
        """Every value that a step may take. One set for all problems, so it hints at nothing."""

    @property
    def question(self) -> str:
        """The prompt's template: {start}, {depth}, {inputs} and the problem's facts."""

    @property
    def line(self) -> str:
        """The text forced before each value: also {step}, {previous} and {input}."""

    def problem(self, rng: Random, depth: int) -> Problem:
        """Draw a problem of `depth` steps, with `rng` as the only source of chance."""

    def rule(self, problem: Problem, previous: str, step: int) -> str:
        """The right value at `step` (from 1), given the value before it."""
