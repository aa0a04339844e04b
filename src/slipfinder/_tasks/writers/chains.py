"""A model that goes on with a chain, on its scaffold."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random

from slipfinder._models.base import Model, Prompt, shared_length
from slipfinder._models.cost import Cost, Seen
from slipfinder._models.driver import Program
from slipfinder._tasks.base import Problem
from slipfinder._tasks.decoder import Decoder, Pick, greedy
from slipfinder._trace.trace import Step, Steps


@dataclass(frozen=True)
class ChainWriter:
    decoder: Decoder
    problem: Problem
    seed: str = "0"
    temperature: float = 0.7
    joint = "\n"

    @property
    def model(self) -> Model:
        return self.decoder.model

    def prompt(self, kept: Steps) -> Prompt:
        return self.decoder.prompt(self.decoder.scaffold.ask(self.problem), kept)

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        return self.decoder.chain(self.problem, kept, self.sampler(sample) if sample else greedy)

    def next(self, kept: Steps, pick: Pick = greedy) -> Program[Steps]:
        """`kept`, and one more step."""
        return (*kept, (yield from self.decoder.step(self.problem, kept, pick)))

    def same(self, one: str, other: str) -> bool:
        return one == other

    def shown(self, step: Step) -> str:
        return str(step.value)

    def new_cost(self, first_pass: Steps = (), worked: tuple[str, ...] = ()) -> Cost:
        cost = Cost(_preambles(self.decoder, worked))
        # The stored distributions answer in the model's place.
        program = cost.watch(self.write())
        with suppress(StopIteration):
            next(program)
            for choice in (choice for step in first_pass for choice in step.choices):
                program.send([choice.options.distribution])
        return cost

    def tokens_by_role(self, cost: Cost, models: Mapping[str, Model]) -> dict[str, int]:
        return {role: cost.tokens[model] for role, model in models.items()}

    def sampler(self, purpose: object) -> Pick:
        """Seeded by the chain and the purpose alone, so that sharding changes nothing."""
        rng = Random(f"{self.seed}/{purpose}")
        return lambda options: rng.choices(
            range(len(options.pieces)), options.softmax(self.temperature)
        )[0]

    def previous(self, steps: Steps) -> str:
        """The value before the last of these steps."""
        return str(steps[-2].value) if len(steps) > 1 else self.problem.start

    def alone(self, steps: Steps) -> Problem:
        """The last of these steps, as a problem of its own."""
        given = self.problem.inputs[len(steps) - 1]
        return replace(self.problem, start=self.previous(steps), inputs=[given])


@lru_cache(maxsize=8)
def _preambles(decoder: Decoder, worked: tuple[str, ...]) -> Seen:
    """Text that all chains begin with. It is computed once for a run, so it is charged to none."""
    model = decoder.model
    seen = {(model, text): model.count(Prompt.plain(text)) for text in worked}
    one, other = (model.render(decoder.prompt(question)) for question in "ab")
    if length := shared_length(one, other):
        seen[model, one[:length]] = model.count(decoder.prompt(""), length)
    return seen
