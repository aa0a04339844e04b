"""A model that goes on with a solution in its own words."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import mode

from slipfinder._errors import SlipfinderError
from slipfinder._models.base import Generate, Model, Passage, Prompt
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program, ask
from slipfinder._tasks.grading.answers import final_answer, same_answer
from slipfinder._trace.signals.confidence import scored_steps
from slipfinder._trace.text.statements import states_answer
from slipfinder._trace.text.steps import TextSettings, parts_of
from slipfinder._trace.tokens import Logged, Placed, place, tokens_by_step
from slipfinder._trace.trace import Step, Steps, Token, joined

_STEP_TOKENS = 64  # for a step that is sampled again, beyond twice its own
_ONE_STEP = TextSettings(re.compile(r"\A"), thinking=True)


def steps_of(passage: Passage, settings: TextSettings, problem: str, kept: Steps = ()) -> Steps:
    """The steps in `kept`, and the passage's. The last one's `value` is as a Writer gives it."""
    placed = Placed(passage.text, 0, [])
    with suppress(SlipfinderError):  # tokens that spell another text count as none
        placed = place([*map(Logged, passage.tokens)], passage.text) if passage.tokens else placed
    spans = parts_of(placed, settings).steps or [(0, 0)]
    tokens = [*(step.tokens for step in kept), *tokens_by_step(placed, spans)]
    leads = (placed.text[end:start] for (_, end), (start, _) in pairwise([(0, 0), *spans]))
    scored = scored_steps(tokens, problem)[len(kept) :]
    *steps, last = (replace(step, lead=lead) for step, lead in zip(scored, leads, strict=True))
    answer = final_answer(passage.text) or "" if passage.finished else None
    return (*kept, *steps, replace(last, value=answer))


def joint_of(steps: Sequence[Step]) -> str:
    """What a solution puts between its steps."""
    breaks = ["\n\n" if "\n\n" in step.lead else "\n" for step in steps[1:] if "\n" in step.lead]
    return mode(breaks or ["\n\n" if any("\n" in step.text for step in steps) else "\n"])


@dataclass(frozen=True)
class TextWriter:
    model: Model
    problem: str
    first: Generate  # the request for a whole solution, with the seed of the first sample
    joint: str = "\n"
    temperature: float = 0.7
    split: str = "auto"
    written: int = 0  # tokens, in the first pass

    @property
    def seed(self) -> int:
        return self.first.seed

    @property
    def goes_on(self) -> bool:
        """Whether the model can continue a text that it is given."""
        return self.model.can_continue(self.first.prompt)

    @classmethod
    def asking(
        cls, model: Model, problem: str, steps: Steps = (), limit: int = 512, seed: int = 0
    ) -> "TextWriter":
        """A writer for a solution whose prompt is not known, beyond its question."""
        return cls(
            model, problem, Generate(Prompt.asking(problem), limit, 0, seed), joint_of(steps)
        )

    def prompt(self, kept: Steps) -> Prompt:
        return self.first.prompt.then(joined(kept, self.joint) + self.joint if kept else "")

    def request(self, kept: Steps, sample: int | None = None) -> Generate:
        request = self.first._replace(prompt=self.prompt(kept), temperature=0)
        if sample:
            return request._replace(temperature=self.temperature, seed=request.seed + sample - 1)
        return request

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        """The rest comes as one step."""
        passage = yield from ask(self.model.generate, self.request(kept, sample))
        rest = steps_of(passage, TextSettings(thinking=True), self.problem, kept)[len(kept) :]
        confidence = math.prod(step.confidence for step in rest)
        whole = Step(passage.text.strip(), confidence, tokens=passage.tokens, value=rest[-1].value)
        return (*kept, whole)

    def another(self, steps: Steps, sample: int | None, opening: str = "") -> Program[Steps | None]:
        """Write the last step again from its `opening`. Give None if that comes to no end."""
        limit = min(2 * len(steps[-1].tokens) + _STEP_TOKENS, self.first.limit)
        request = self.request(steps[:-1], sample)._replace(limit=limit, stop=(self.joint,))
        request = request._replace(prompt=request.prompt.then(opening))
        passage = yield from ask(self.model.generate, request)
        if opening:
            tokens = (Token(opening, None), *passage.tokens) if passage.tokens else ()
            passage = passage._replace(text=opening + passage.text, tokens=tokens)
        if not passage.finished or not passage.text.strip():
            return None
        return steps_of(passage, _ONE_STEP, self.problem, steps[:-1])

    def finish(self, kept: Steps) -> Program[Steps]:
        """`kept`, and the greedy rest in steps."""
        if states_answer(kept[-1].text):
            return kept
        passage = yield from ask(self.model.generate, self.request(kept))
        settings = TextSettings(self.split, thinking=True)
        return steps_of(passage, settings, self.problem, kept) if passage.text.strip() else kept

    def shown(self, step: Step) -> str:
        return step.text.partition(self.joint)[0]

    def new_cost(self, first_pass: Steps = (), worked: tuple[str, ...] = ()) -> Cost:
        cost = Cost()
        cost.written = self.written
        return cost

    def tokens_by_role(self, cost: Cost, models: Mapping[str, Model]) -> dict[str, int]:
        return {"model": cost.written}

    def same(self, one: str, other: str) -> bool:
        return same_answer(one, other)
