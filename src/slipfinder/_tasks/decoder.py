"""Scaffolded decoding: force each line, and let the model choose only among allowed values."""

from collections.abc import Callable, Sequence
from functools import cached_property

from slipfinder._models.base import Model, NextToken, Prompt, own_characters
from slipfinder._models.driver import Program, ask, run_all
from slipfinder._progress import progress
from slipfinder._tasks.base import Problem
from slipfinder._tasks.scaffold import Scaffold
from slipfinder._trace.trace import Step, Steps
from slipfinder._trace.values import END, Choice, Options, Partial, confidence_of, settled

Pick = Callable[[Options], int]


def greedy(options: Options) -> int:
    return options.log_mass.index(max(options.log_mass))


class Decoder:
    """One model on one scaffold."""

    def __init__(self, model: Model, scaffold: Scaffold) -> None:
        self.model, self.scaffold = model, scaffold

    @cached_property
    def _joins_space(self) -> bool:
        """Asked only once a value is, since a server must be fit for that."""
        return self.model.joins_space(self.scaffold.values, self.prompt("Go on."))

    def prompt(self, question: str, kept: Steps = ()) -> Prompt:
        lines = "".join(f"{step.text}\n" for step in kept)
        return Prompt(self.scaffold.messages(question), lines, self.scaffold.chat)

    def value(self, prompt: Prompt, pick: Pick = greedy, cue: str = "") -> Program[Step]:
        """Write one allowed value after `prompt` and the step's `cue`, token by token."""
        prompt, values, choices = prompt.then(cue), self.scaffold.values, []
        partial = Partial(values, needs_space=self._joins_space and prompt.prefill.endswith(" "))
        if partial.needs_space:
            prompt = prompt._replace(prefill=prompt.prefill[:-1])
        while (value := settled(values, partial.written)) is None:
            distribution = yield from ask(self.model.next_token, NextToken(prompt, partial))
            options = Options(distribution, partial.can_end)
            choices.append(Choice(options, pick(options)))
            if (piece := options.pieces[choices[-1].taken]) == END:
                value = partial.written
                break
            prompt, partial = prompt.then(piece), partial.after(piece) or partial
        return Step(cue + value, confidence_of(choices), value=value, choices=tuple(choices))

    def step(self, problem: Problem, kept: Steps, pick: Pick = greedy) -> Program[Step]:
        """The step after those in `kept`."""
        prompt = self.prompt(self.scaffold.ask(problem), kept)
        return self.value(prompt, pick, self._cue(problem, kept))

    def before_value(self, problem: Problem, kept: Steps) -> Prompt:
        return self.prompt(self.scaffold.ask(problem), kept).then(self._cue(problem, kept))

    def _cue(self, problem: Problem, kept: Steps) -> str:
        previous = str(kept[-1].value) if kept else problem.start
        return self.scaffold.cue(problem, len(kept) + 1, previous)

    def chain(
        self,
        problem: Problem,
        kept: Steps = (),
        pick: Pick = greedy,
        on_step: Callable[[], object] = lambda: None,
    ) -> Program[Steps]:
        """Decode the steps after those in `kept`, and give them all."""
        prompt = self.prompt(self.scaffold.ask(problem), kept)
        while len(kept) < len(problem.inputs):
            step = yield from self.value(prompt, pick, self._cue(problem, kept))
            kept, prompt = (*kept, step), prompt.then(f"{step.text}\n")
            on_step()
        return kept

    def decode(self, problems: Sequence[Problem], label: str | None = None) -> list[Steps]:
        """Every problem's greedy chain. Like prompts share a batch; equal ones are decoded once."""
        keys = [(self.scaffold.ask(problem), repr(problem)) for problem in problems]
        distinct = dict(sorted(zip(keys, problems, strict=True), key=lambda pair: pair[0]))
        deepest = max(problems, key=lambda problem: len(problem.inputs))
        lines = self.scaffold.lines(deepest, [deepest.start] * len(deepest.inputs))
        width = self.model.width(
            own_characters([question for question, _ in keys], ["\n".join(lines)])
        )
        # Chains advance together and end together, so it is steps that show the progress.
        with progress(label, sum(len(p.inputs) for p in distinct.values()), "step") as count:
            programs = [self.chain(problem, on_step=count) for problem in distinct.values()]
            chains = dict(zip(distinct, run_all(programs, width), strict=True))
        return [chains[key] for key in keys]
