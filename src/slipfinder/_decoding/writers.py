"""Who goes on with a trace; here, a decoder on its scaffold."""

from dataclasses import dataclass, replace
from random import Random
from typing import Protocol

from slipfinder._decoding.decoder import Decoder, Pick, greedy
from slipfinder._decoding.driver import Program
from slipfinder._tasks.base import Problem
from slipfinder._trace import Steps


class Writer(Protocol):
    """A model on one problem. It has no rule and no label."""

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        """`kept`, and the rest: greedy, or the sample of that number, from 1.

        The last step's `value` is the answer: empty if it states none, and None if cut off.
        """

    def same(self, one: str, other: str) -> bool:
        """Whether two answers agree."""


@dataclass(frozen=True)
class ChainWriter:
    decoder: Decoder
    problem: Problem
    seed: str = "0"
    temperature: float = 0.7

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        return self.decoder.chain(self.problem, kept, self.sampler(sample) if sample else greedy)

    def same(self, one: str, other: str) -> bool:
        return one == other

    def sampler(self, purpose: object) -> Pick:
        """Seeded by the chain and the purpose alone, so that sharding changes nothing."""
        rng = Random(f"{self.seed}/{purpose}")
        return lambda options: rng.choices(
            range(len(options.pieces)), options.softmax(self.temperature)
        )[0]

    def previous(self, steps: Steps, number: int) -> str:
        """The value before step `number`."""
        return str(steps[number - 2].value) if number > 1 else self.problem.start

    def alone(self, steps: Steps, number: int) -> Problem:
        """Step `number` as a problem of its own."""
        given = self.problem.inputs[number - 1]
        return replace(self.problem, start=self.previous(steps, number), inputs=[given])
