"""What a check is, and what it sees. Both names are public."""

import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from slipfinder._decoding.driver import Program, ask
from slipfinder._decoding.text_writer import TextWriter
from slipfinder._decoding.writers import ChainWriter
from slipfinder._models.base import Generate, Model, Passage, Prompt
from slipfinder._plugins import Family
from slipfinder._tasks.inverses import Inverse
from slipfinder._trace import Steps

_BUILT_IN = {
    "reverse": "slipfinder._checks.reverse:Reverse",
    "again": "slipfinder._checks.again:Again",
    "probe": "slipfinder._checks.probe:Probe",
    "arithmetic": "slipfinder._checks.arithmetic:Arithmetic",
    "facts": "slipfinder._checks.facts:FactsInTurn",
    "judge": "slipfinder._checks.judge:Judge",
    "verifier": "slipfinder._checks.verifier:Verifier",
}
CHECKS = Family("check", ["check"], _BUILT_IN)
Found = Mapping[str, Any]
_STATED = {"yes": 0.9, "no": 0.1}  # for an answer that comes without logprobs


@dataclass(frozen=True)
class CheckedStep:
    """A step, with the trace up to it. Public: `problem`, `text`, `before`, `ask` and `write`."""

    problem: str
    steps: Steps
    model: Model  # none for a check that asks nothing
    writer: ChainWriter | None = None  # for a scaffolded chain
    inverses: Sequence[Inverse] = ()
    first: Generate | None = None  # the request that a study's solution answered

    @property
    def text(self) -> str:
        return self.steps[-1].text

    @property
    def before(self) -> list[str]:
        return [step.text for step in self.steps[:-1]]

    @property
    def text_writer(self) -> TextWriter:
        writer = TextWriter.asking(self.model, self.problem, self.steps)
        return replace(writer, first=self.first) if self.first else writer

    def write(self, question: str, max_tokens: int = 256) -> Program[str]:
        """The model's greedy answer."""
        request = Generate(Prompt.asking(question), max_tokens)
        return (yield from ask(self.model.generate, request)).text

    def ask(
        self, question: str, max_tokens: int = 4, logprobs: bool = True
    ) -> Program[float | None]:
        """The chance of yes against no. None if the model says neither."""
        request = Generate(Prompt.asking(question), max_tokens, logprobs=logprobs)
        return _chance_of_yes((yield from ask(self.model.generate, request)))


class Check(Protocol):
    def check(self, step: CheckedStep) -> Found | Generator[Any, Any, Found]:
        """Named numbers from 0 to 1 that rise with trust; 0.5 is no evidence either way.

        Give none for a step that offers nothing to check. A text under `note` is shown to the user.
        To use a model, write it as a generator: `yield from step.ask(...)`.
        """


def _chance_of_yes(answer: Passage) -> float | None:
    masses = []
    for token in answer.tokens:
        mass = dict.fromkeys(_STATED, 0.0)
        for text, chance in ((token.text, token.probability), *token.alternatives):
            if (word := text.strip(" *_\n").lower()) in mass:
                mass[word] += chance or 0
        masses.append((sum(mass.values()), mass["yes"]))
    # The first token that is mostly an answer; failing that, the one that comes closest.
    total, yes = max(masses, key=lambda pair: min(pair[0], 0.5), default=(0, 0))
    if total:
        return yes / total
    said = re.search(r"\b(yes|no)\b", answer.text.lower())
    return _STATED[said[1]] if said else None
