"""What a check is, and what it sees. `Check`, `CheckedStep` and `CheckedTrace` are public."""

import pkgutil
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from slipfinder._checks import library
from slipfinder._checks.saying import chance_of_yes
from slipfinder._models.base import Generate, Model, Passage, Prompt
from slipfinder._models.driver import Program, ask
from slipfinder._plugins import Family
from slipfinder._tasks.inverses import Inverse
from slipfinder._tasks.writers.base import Writer
from slipfinder._trace.thinking import said_in
from slipfinder._trace.trace import Steps

_BUILT_IN = {
    module.name: f"{library.__name__}.{module.name}:{module.name.title().replace('_', '')}"
    for module in pkgutil.iter_modules(library.__path__)
}
CHECKS = Family("check", ["check or check_trace"], _BUILT_IN)
Found = Mapping[str, Any]


@dataclass(frozen=True)
class Needs:
    """What a check declares, as its attribute `needs`. One without it has these defaults."""

    text: bool = True  # of the steps
    answer: bool = False  # the known one, which marks each result as having seen it
    writer: bool = False  # it goes on from the trace's own prompt, which so costs it nothing
    ignores_context: bool = False  # so in a run, its judgement leaves a doubt
    # Each a problem, a step that is plainly right, and one that is plainly wrong. They are tried
    # first.
    trials: tuple[tuple[str, str, str], ...] = ()


@dataclass(frozen=True)
class _Checked:
    problem: str
    steps: Steps
    model: Model  # none for a check that asks nothing

    @property
    def room(self) -> int:
        """Tokens enough for this model to think, and then answer."""
        return self.model.room_to_think

    def reply(self, request: Generate) -> Program[Passage]:
        return ask(self.model.generate, request)

    def write(self, question: str, max_tokens: int = 256) -> Program[str]:
        """The model's greedy answer."""
        return (yield from self.reply(Generate(Prompt.asking(question), max_tokens))).text

    def ask(
        self, question: str, max_tokens: int = 4, logprobs: bool = True
    ) -> Program[float | None]:
        """The chance of yes against no. None if the model says neither."""
        request = Generate(Prompt.asking(question), max_tokens, logprobs=logprobs)
        reply = yield from self.reply(request)
        if not (reply.finished or said_in(reply.text)) and max_tokens < self.room:  # it is thinking
            reply = yield from self.reply(request._replace(limit=self.room))
        return chance_of_yes(reply)


@dataclass(frozen=True)
class CheckedStep(_Checked):
    """A step, with the trace up to it. Public: `problem`, `text`, `before`, `ask` and `write`."""

    writer: Writer
    inverses: Sequence[Inverse] = ()
    tools: str = ""

    @property
    def text(self) -> str:
        return self.steps[-1].text

    @property
    def before(self) -> list[str]:
        return [step.text for step in self.steps[:-1]]


@dataclass(frozen=True)
class CheckedTrace(_Checked):
    """Public: `problem`, `texts`, `agents`, `contexts`, `after`, `tools`, `failed`, `ask` and
    `write`.
    """

    is_run: bool = False
    tools: str = ""
    failed: bool = False
    scores: str = ""
    reference: str = ""  # only for a check that needs the answer
    after: str = ""  # what others said after the last step

    @property
    def texts(self) -> list[str]:
        return [step.text for step in self.steps]

    @property
    def agents(self) -> list[str | None]:
        return [step.agent or None for step in self.steps]

    @property
    def contexts(self) -> list[str]:
        return [step.context for step in self.steps]


class Check(Protocol):
    """A check has `check`, or `check_trace`, or both if one pass over a trace is quicker.

    `check_trace(trace)` gets a `CheckedTrace`, and gives a `Found` by step number, from 1.
    A check may also declare its `needs`.
    """

    def check(self, step: CheckedStep) -> Found | Generator[Any, Any, Found]:
        """Named numbers from 0 to 1 that rise with trust; 0.5 is no evidence either way.

        Give none for a step that offers nothing to check, and 0 only for a proof. Texts under
        `note`, `reason`, `category`, `quote`, `blame` and `fix` are shown to the user. One under
        `doubt` says why the step could not be judged, which forbids `clean`. `recovered` is true
        of an error that a later step put right.
        To use a model, write it as a generator: `yield from step.ask(...)`.
        """
