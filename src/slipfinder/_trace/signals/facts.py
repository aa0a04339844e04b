"""Which facts of a problem a solution has taken up. A fact is a sentence with a number."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from slipfinder._trace.signals.numerals import NUMBER, digits_of
from slipfinder._trace.text.marks import NUMBERING
from slipfinder._trace.text.statements import states_answer

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE = re.compile(r"(?<=[.?!])\s+|\n")


class Fact(NamedTuple):
    text: str
    numbers: set[str]
    words: set[str]


class Turn(NamedTuple):
    """What one step does with the facts that were still unused."""

    taken: list[Fact]
    passed: list[Fact]  # those before one that it takes, or all that are left when it answers
    ahead: list[Fact]
    answers: bool


@dataclass
class Givens:
    unused: list[Fact]

    @classmethod
    def of(cls, problem: str) -> "Givens":
        """The first sentence sets the scene, and a solution may come back to it at any time."""
        facts = (Fact(s, numbers_of(s), words_of(s)) for s in _SENTENCE.split(problem)[1:])
        return cls([fact for fact in facts if fact.numbers])

    def take(self, step: str) -> Turn:
        numbers, answers = numbers_of(step[body_start(step) :]), states_answer(step)
        places = [at for at, fact in enumerate(self.unused) if fact.numbers & numbers]
        reached = len(self.unused) if answers else max(places, default=0)
        taken = [self.unused[at] for at in places]
        passed, ahead = (
            [fact for fact in part if fact not in taken]
            for part in (self.unused[:reached], self.unused[reached:])
        )
        self.unused = passed + ahead
        return Turn(taken, passed, ahead, answers)


def body_start(step: str) -> int:
    """Where it goes on after its own numbering."""
    mark = NUMBERING.search(step)
    return mark.end() if mark and not numbers_of(step[: mark.start()]) else 0


def numbers_of(text: str) -> set[str]:
    return set(map(digits_of, NUMBER.findall(text)))


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
