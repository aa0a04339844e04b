"""Who goes on with a trace: a decoder on its scaffold, or a model in its own words."""

from dataclasses import dataclass, replace
from random import Random
from typing import Protocol

from slipfinder._decoding.decoder import Decoder, Pick, greedy
from slipfinder._decoding.driver import Program, ask
from slipfinder._models.base import Generate, Model, Prompt
from slipfinder._tasks.base import Problem
from slipfinder._text.answer import final_answer
from slipfinder._trace import Step, Steps


class Writer(Protocol):
    """A model on one problem. It has no rule and no label."""

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        """`kept`, and the rest: greedy, or the sample of that number, from 1.

        The last step's `value` is the answer: empty if it states none, and None if cut off.
        """


@dataclass(frozen=True)
class ChainWriter:
    decoder: Decoder
    problem: Problem
    seed: str = "0"
    temperature: float = 0.7

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        return self.decoder.chain(self.problem, kept, self.sampler(sample) if sample else greedy)

    def sampler(self, purpose: object) -> Pick:
        """Seeded by the chain and the purpose alone, so that sharding changes nothing."""
        rng = Random(f"{self.seed}/{purpose}")
        return lambda options: rng.choices(
            range(len(options.pieces)), options.softmax(self.temperature).tolist()
        )[0]

    def previous(self, steps: Steps, number: int) -> str:
        """The value before step `number`."""
        return str(steps[number - 2].value) if number > 1 else self.problem.start

    def alone(self, steps: Steps, number: int) -> Problem:
        """Step `number` as a problem of its own."""
        given = self.problem.inputs[number - 1]
        return replace(self.problem, start=self.previous(steps, number), inputs=[given])


@dataclass(frozen=True)
class TextWriter:
    model: Model
    problem: str
    limit: int = 512  # tokens
    seed: int = 0  # of the first sample
    temperature: float = 0.7

    def prompt(self, kept: Steps) -> Prompt:
        joint = "\n\n" if any("\n" in step.text for step in kept) else "\n"
        return Prompt.asking(self.problem, "".join(step.text + joint for step in kept))

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        """The rest comes as one step."""
        request = Generate(self.prompt(kept), self.limit)
        if sample:
            request = request._replace(temperature=self.temperature, seed=self.seed + sample - 1)
        rest = yield from ask(self.model.generate, request)
        text = rest.text.strip()
        answer = final_answer(text) or "" if rest.finished else None
        return (*kept, Step(text, tokens=rest.tokens, value=answer))
