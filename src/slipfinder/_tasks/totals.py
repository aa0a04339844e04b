"""Running totals: add one number per step."""

from dataclasses import dataclass
from random import Random

from slipfinder._tasks.base import Problem


@dataclass(frozen=True)
class Totals:
    digits: int = 3  # of the start value; each addend has one fewer

    question = "Start with {start} and add, one at a time: {inputs}."
    line = "Step {step}: {previous} + {input} = "
    reverse = "Step {step}: {value} - {input} = "
    inverses = (("{value} - {previous} = ", "input"), ("{value} - {input} = ", "previous"))

    def __post_init__(self) -> None:
        if not 1 <= self.digits <= 12:
            raise ValueError("digits must be from 1 to 12")

    @property
    def values(self) -> range:
        # Two spare digits: the length hints at nothing, and a total can grow after a slip.
        return range(10 ** (self.digits + 2))

    def problem(self, rng: Random, depth: int) -> Problem:
        low, size = 10 ** (self.digits - 1), max(self.digits - 1, 1)
        start = rng.randrange(low, 5 * low)
        addends = [rng.randrange(10 ** (size - 1), 10**size) for _ in range(depth)]
        return Problem(str(start), [str(addend) for addend in addends])

    def rule(self, problem: Problem, previous: str, step: int) -> str:
        return str(int(previous) + int(problem.inputs[step - 1]))
