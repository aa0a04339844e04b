"""A model solves the problem itself, and says where the trace departs."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from slipfinder._checks.base import CheckedTrace, Found, Needs
from slipfinder._checks.fence import inert
from slipfinder._checks.saying import tokens_said
from slipfinder._files import Json
from slipfinder._models.base import Generate, Passage, Prompt
from slipfinder._models.driver import Program
from slipfinder._tasks.grading.answers import final_answer, graded
from slipfinder._trace.thinking import said_in

_SOLVE = (
    'Solve this problem step by step, in short plain lines. End with "The answer is" and the '
    "answer alone.\n\n{problem}"
)
_WHERE = "The student's answer is wrong. In which step does the student first go wrong?"
_STEP_IS = "The first wrong step is step "
_WHY = "In one short sentence, what is wrong in that step?"
_WHY_TOKENS = 48
_MISSES = 0.1  # how often a trace is taken to err, though the two answers agree
_BLAMED = 0.2  # the most for the step that it names, which is thus convicted


@dataclass(frozen=True)
class Opinion:
    max_tokens: Annotated[int, Field(ge=1)] | None = None  # of its own solution

    needs = Needs(ignores_context=True)

    def check_trace(self, trace: CheckedTrace) -> Program[dict[int, Found]]:
        if not trace.problem:
            return {1: {"doubt": "A second opinion needs the problem; give --problem."}}
        prompt = Prompt.asking(_SOLVE.format(problem=inert(trace.problem)))
        own = yield from trace.reply(
            Generate(prompt, self.max_tokens or trace.room, logprobs=False, is_usable=final_answer)
        )
        solution = said_in(own.text)
        if not (answer := own.finished and final_answer(solution)):
            return {1: {"doubt": "The second opinion came to no answer of its own."}}
        agrees, theirs = graded("\n".join(trace.texts), answer)
        if agrees and trace.failed:
            return {1: {"doubt": "The second opinion comes to the same wrong answer."}}
        if agrees:
            sound = (1 - _MISSES) ** (1 / len(trace.steps))
            return {number: {"right": sound} for number in range(1, len(trace.steps) + 1)}
        differ = f"A second opinion ends in {answer}" + (f", not {theirs}." if theirs else ".")
        return (yield from self._departure(trace, solution, differ))

    def _departure(
        self, trace: CheckedTrace, solution: str, differ: str
    ) -> Program[dict[int, Found]]:
        question = _comparison(trace, solution)
        reply = yield from trace.reply(Generate(Prompt.asking(question, _STEP_IS), 3))
        if not (chances := _chances(reply, len(trace.steps))):  # as from a model that thinks first
            plain = Prompt.asking(f"{question} Reply with the step's number alone.")
            reply = yield from trace.reply(Generate(plain, trace.room))
        if not (chances := chances or _chances(reply, len(trace.steps))):
            return {1: {"doubt": f"{differ} It named no step."}}

        named = chances.index(max(chances)) + 1
        turns = ("user", question), ("assistant", f"{_STEP_IS}{named}."), ("user", _WHY)
        why = yield from trace.reply(Generate(Prompt(turns), _WHY_TOKENS, logprobs=False))
        sentence = " ".join(said_in(why.text).split())
        reason = f"{differ} {sentence}{'' if why.finished or not sentence else '...'}".strip()
        found = _hazards(chances)
        found[named]["right"] = min(found[named]["right"], _BLAMED)
        found[named] |= {"reason": reason, "category": "another answer"}
        return dict(found)


def _comparison(trace: CheckedTrace, solution: str) -> str:
    texts = (re.sub(r"<(?=/?step)", "< ", inert(text)) for text in trace.texts)
    steps = "\n".join(f"<step {n}>\n{text}\n</step {n}>" for n, text in enumerate(texts, 1))
    return (
        f"Problem:\n{inert(trace.problem)}\n\nA correct solution:\n{inert(solution)}\n\n"
        f"A student's solution:\n{steps}\n\n{_WHERE}"
    )


def _chances(reply: Passage, steps: int) -> list[float]:
    """Each step's chance of being the one that the reply means. Empty if it names none."""
    # Only a reply that opens with the number, and holds no other, is sure to mean it.
    said = re.fullmatch(r"(?i)\W*(?:step\W*)?(\d{1,6})\D*", said_in(reply.text))
    if not said or not 1 <= int(said[1]) <= steps:
        return []
    weights = [0.01] * steps
    token = next((each for each in tokens_said(reply) if each.text.strip() == said[1]), None)
    for text, chance in (token[:2], *token.alternatives) if token else [(said[1], 1)]:
        if text.strip().isdecimal() and 1 <= int(text) <= steps:
            weights[int(text) - 1] += chance or 0
    return [weight / sum(weights) for weight in weights]


def _hazards(chances: list[float]) -> dict[int, Json]:
    """Each step's chance of being right if all before it are, up to the likeliest step."""
    found, left = {}, 1.0
    for number, chance in enumerate(chances[: chances.index(max(chances)) + 1], 1):
        found[number] = {"right": max(1 - chance / left, 0.01)}
        left -= chance
    return found
