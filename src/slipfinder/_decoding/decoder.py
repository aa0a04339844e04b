"""Scaffolded decoding: force each line, and let the model choose only among allowed values."""

import hashlib
from collections.abc import Callable, Sequence

from slipfinder._decoding.chain import END, Chain, Choice, DecodedStep, Options, values_of
from slipfinder._decoding.driver import Program, progress, run_all
from slipfinder._models.base import Model, Query, opening
from slipfinder._prefix import shared_length
from slipfinder._tasks.base import Problem
from slipfinder._tasks.scaffold import Scaffold
from slipfinder._values import Partial, settled

Pick = Callable[[Options], int]


def greedy(options: Options) -> int:
    return int(options.log_mass.argmax())


class Decoder:
    """One model on one scaffold."""

    def __init__(self, model: Model, scaffold: Scaffold) -> None:
        self.model, self.scaffold = model, scaffold
        self._joins_space = model.joins_space(scaffold.values, self.prompt("Go on."))

    def prompt(self, question: str) -> str:
        return opening(self.model, self.scaffold.messages(question), self.scaffold.chat)

    def prompt_hash(self) -> str:
        """Of the prompt as rendered around any question, so a run's shards should share it."""
        return hashlib.sha256(self.prompt(self.scaffold.question).encode()).hexdigest()

    def value(self, text: str, pick: Pick = greedy) -> Program[DecodedStep]:
        """Write one allowed value after `text`, token by token."""
        values, choices = self.scaffold.values, []
        partial = Partial(values, needs_space=self._joins_space and text.endswith(" "))
        if partial.needs_space:
            text = text[:-1]
        while (value := settled(values, partial.written)) is None:
            reading = yield self.model, Query(text, partial)
            options = Options(reading, partial.can_end)
            choices.append(Choice(options, pick(options)))
            piece = options.pieces[choices[-1].taken]
            if piece == END:
                return DecodedStep(partial.written, tuple(choices))
            text, partial = text + piece, partial.after(piece) or partial
        return DecodedStep(value, tuple(choices))

    def chain(
        self, problem: Problem, kept: Chain = (), pick: Pick = greedy, stop: int | None = None
    ) -> Program[Chain]:
        """Decode the steps after those in `kept`, up to step `stop` or the last."""
        lines = self.scaffold.lines(problem, values_of(kept))
        text = self.prompt(self.scaffold.ask(problem)) + "".join(f"{line}\n" for line in lines)
        for number in range(len(kept) + 1, (stop or len(problem.inputs)) + 1):
            text += self.scaffold.cue(problem, number, kept[-1].value if kept else problem.start)
            step = yield from self.value(text, pick)
            text, kept = f"{text}{step.value}\n", (*kept, step)
        return kept

    def own_characters(self, problems: Sequence[Problem]) -> int:
        """About how much text the longest chain has, beyond what all of them share."""
        questions = [self.scaffold.ask(problem) for problem in problems]
        deepest = max(problems, key=lambda problem: len(problem.inputs))
        lines = self.scaffold.lines(deepest, [deepest.start] * len(deepest.inputs))
        return max(map(len, questions)) - shared_length(*questions) + len("\n".join(lines))

    def decode(self, problems: Sequence[Problem], label: str | None = None) -> list[Chain]:
        """Every problem's greedy chain. Like prompts share a batch; equal ones are decoded once."""
        keys = [(self.scaffold.ask(problem), repr(problem)) for problem in problems]
        distinct = dict(sorted(zip(keys, problems, strict=True), key=lambda pair: pair[0]))
        width = self.model.width(self.own_characters(problems))
        # Chains advance together and end together, so it is steps that show the progress.
        with progress(label, sum(len(p.inputs) for p in distinct.values()), "step") as bar:
            programs = [self._counted(problem, bar.update) for problem in distinct.values()]
            chains = dict(zip(distinct, run_all(programs, width), strict=True))
        return [chains[key] for key in keys]

    def _counted(self, problem: Problem, count_step: Callable[[], object]) -> Program[Chain]:
        chain: Chain = ()
        for step in range(1, len(problem.inputs) + 1):
            chain = yield from self.chain(problem, chain, stop=step)
            count_step()
        return chain
