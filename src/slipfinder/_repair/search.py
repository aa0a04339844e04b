"""Repair against a test: redo from likely first slips, until a solution passes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from random import Random

from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program, done
from slipfinder._repair.case import Case
from slipfinder._repair.loop import Draft, Strategy, Work
from slipfinder._repair.names import Policy
from slipfinder._tasks.writers.text import TextWriter
from slipfinder._trace.signals.numerals import NUMBER, digits_of
from slipfinder._trace.text.statements import states_answer
from slipfinder._trace.trace import Step, Steps, joined

_FAILURE = 0.5  # what is left of a step's chance after a redo from it fails
_EVEN = 0.1  # the share of the chances that all steps get alike, since a location can be wrong
_RIVAL = 0.02  # the least probability of a token that is worth trying in a doubtful one's place
_OPENING_WORDS = 3
_SAME_RESULT = 2  # how often a new result is followed to the end: greedily, then by sampling
_MOST_REDOS = 200  # for a model that writes nothing, and so spends no budget
_WORDS = "\n\nAn earlier solution failed a test. This step may have been wrong:\n{step}\n{reason}"


def result_of(text: str) -> str:
    """A step's last number, or else its words."""
    numbers = NUMBER.findall(text.rpartition("=")[2]) or NUMBER.findall(text)
    return digits_of(numbers[-1]) if numbers else " ".join(re.findall(r"\w+", text.lower()))


def openings(step: Step, following: Step | None) -> Iterator[str]:
    """Ways to begin that keep the model from writing the step again.

    First the next step's first words, which leave this one out. Then its own start, with each rival
    in the place of its weakest token.
    """
    words = following.text.split()[:_OPENING_WORDS] if following else []
    if kept := list(takewhile(lambda word: result_of(word) != result_of(step.text), words)):
        yield " ".join(kept)
    if step.weakest in step.tokens and step.weakest:
        before = "".join(token.text for token in step.tokens[: step.tokens.index(step.weakest)])
        for text, chance in step.weakest.alternatives:
            if chance >= _RIVAL and text.strip() and not re.search(r"\n|<\||\ufffd", text):
                yield before + text


@dataclass
class Search:
    """`cost` has to watch the loop, since the budget is of the tokens that it counts."""

    writer: TextWriter
    steps: Steps
    passes: Callable[[str], bool | None]
    chances: list[float]  # of each step, to start a redo from
    budget: int
    cost: Cost
    drops_repeats: bool = True
    reasons: Sequence[str] = ()  # why each step may be wrong
    starts: list[int] = field(default_factory=list)  # of the redos so far
    dropped: int = 0
    passed: str | None = None
    failed: set[str] = field(default_factory=set)  # solutions
    _results: Counter[tuple[int, str]] = field(default_factory=Counter)

    @staticmethod
    def spread(p_first_slip: Sequence[float]) -> list[float]:
        total, steps = sum(p_first_slip) or 1, len(p_first_slip)
        return [(1 - _EVEN) * chance / total + _EVEN / steps for chance in p_first_slip]

    @property
    def strategy(self) -> Strategy:
        return Strategy(self._where, self._write, self._accept)

    @property
    def _room(self) -> int:
        return min(self.budget - self.cost.written, self.writer.first.limit)

    def _where(self, work: Work) -> Program[int | None]:
        if self.passed is not None or self._room <= 0 or len(self.starts) >= _MOST_REDOS:
            return done(None)
        rng = Random(f"{self.writer.seed}/{len(self.starts)}")
        (index,) = rng.choices(range(len(self.steps)), self.chances)
        self.chances[index] *= _FAILURE
        self.starts.append(index + 1)
        return done(index + 1)

    def _write(self, work: Work) -> Program[list[Draft]]:
        sample = len(self.starts)
        if not self.drops_repeats:
            return [Draft((yield from self._limited.write(work.kept, sample)))]
        if not self.writer.goes_on:
            *kept, rest = yield from self._in_words(work.number).write(work.kept, sample)
            text = rest.text
            for step in kept:  # which one that is asked again may repeat
                text = text.removeprefix(step.text.strip()).lstrip()
            return [Draft((*kept, replace(rest, text=text)))]
        following = next(iter(self.steps[work.number :]), None)
        ways, tries = list(openings(work.so_far[-1], following)), self.starts.count(work.number)
        opening = ways[tries - 1] if tries <= len(ways) else ""
        other = yield from self._limited.another(work.so_far, None if opening else sample, opening)
        if not other or (times := self._times(other)) > _SAME_RESULT:
            self.dropped += 1
            return []
        if states_answer(other[-1].text):
            return [Draft(other)]
        if self._room <= 0:
            return []
        return [Draft((yield from self._limited.write(other, sample if times > 1 else None)))]

    def _times(self, steps: Steps) -> int:
        """How often the last step's result has come up. The old one's is spent already."""
        number, result = len(steps), result_of(steps[-1].text)
        is_old = result == result_of(self.steps[number - 1].text)
        self._results[number, result] += 1 + _SAME_RESULT if is_old else 1
        return self._results[number, result]

    def _accept(self, work: Work) -> Program[Steps | None]:
        for steps, _ in work.drafts:
            text = joined(steps, self.writer.joint).strip()
            is_whole = steps[-1].value is not None
            if is_whole and text not in self.failed:
                if self.passes(text):
                    self.passed = text
                    return done(steps)
                self.failed.add(text)
        return done(None)

    @property
    def _limited(self) -> TextWriter:
        return replace(self.writer, first=self.writer.first._replace(limit=self._room))

    def _in_words(self, number: int) -> TextWriter:
        """A writer that is told what to change, for a model that cannot go on from a text."""
        reason = self.reasons[number - 1] if self.reasons else ""
        hint = _WORDS.format(step=self.steps[number - 1].text, reason=reason).rstrip()
        first = self._limited.first
        *earlier, (role, question) = first.prompt.messages
        prompt = first.prompt._replace(messages=(*earlier, (role, question + hint)))
        return replace(self.writer, first=first._replace(prompt=prompt))


def search_by(policy: Policy, case: Case, cost: Cost) -> Search:
    """The search of a policy with a test."""
    assert case.passes
    numbers = range(1, len(case.steps) + 1)
    if policy.where == "true" and case.is_slip:
        chances = [float(case.is_slip(case.steps[:number])) for number in numbers]
    elif policy.where:
        chances = [float(policy.where == "random" or number == 1) for number in numbers]
    else:
        chances = Search.spread(case.chances)
    chances = chances if any(chances) else [1.0] * len(chances)  # no step is labelled
    search = Search(case.writer, case.steps, case.passes, chances, case.tokens, cost)
    search.drops_repeats, search.reasons = policy.where != "restart", case.reasons
    search.failed.add(joined(case.steps).strip())
    return search
