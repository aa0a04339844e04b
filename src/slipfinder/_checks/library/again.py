"""The model does the step again, and should get the same result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from slipfinder._checks.base import CheckedStep, Found, Needs
from slipfinder._models.base import Generate
from slipfinder._models.driver import Program, ask, together
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.grading.answers import numbers_in
from slipfinder._tasks.picks import support
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._tasks.writers.text import TextWriter

# A new one would ask a server about itself again.
_decoder: Callable[..., Decoder] = lru_cache(maxsize=4)(Decoder)


@dataclass(frozen=True)
class Again:
    question: str | None = None  # other templates, for a scaffolded step
    line: str | None = None
    samples: Annotated[int, Field(ge=1, le=100)] = 4  # of a step in free text
    max_tokens: Annotated[int, Field(ge=1)] = 96

    needs = Needs(writer=True, ignores_context=True)

    def check(self, step: CheckedStep) -> Program[Found]:
        if isinstance(step.writer, ChainWriter):
            return (yield from self._alone(step, step.writer))
        assert isinstance(step.writer, TextWriter)
        return (yield from self._sampled(step, step.writer))

    def _alone(self, step: CheckedStep, writer: ChainWriter) -> Program[Found]:
        problem, decoders = writer.alone(step.steps), {"alone": writer.decoder}
        if self.question or self.line:
            own = writer.decoder.scaffold
            scaffold = replace(
                own, question=self.question or own.question, line=self.line or own.line
            )
            decoders["reworded"] = _decoder(step.model, scaffold)
        value, found = str(step.steps[-1].value), {}
        for name, decoder in decoders.items():
            found[name] = yield from support(decoder, decoder.before_value(problem, ()), value)
        return found

    def _sampled(self, step: CheckedStep, writer: TextWriter) -> Program[Found]:
        """How many samples of the step arrive at its last number."""
        if not (numbers := numbers_in(step.text)):
            return {}
        stated = yield from results_of_samples(step, writer, self.samples, self.max_tokens)
        agree = sum(numbers[-1] in found for found in stated)
        return {"sampled": (agree + 0.5) / (len(stated) + 1)}  # few samples prove nothing


def results_of_samples(
    step: CheckedStep, writer: TextWriter, samples: int, max_tokens: int
) -> Program[list[Any]]:
    """Write the step again so many times. Give the numbers of each sample that has any."""
    prompt, stop = writer.prompt(step.steps[:-1]), (writer.joint,)
    requests = (Generate(prompt, max_tokens, writer.temperature, n, stop) for n in range(samples))
    written = yield from together([ask(step.model.generate, request) for request in requests])
    return [found for sample in written if (found := numbers_in(sample.text))]
