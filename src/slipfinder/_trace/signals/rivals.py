"""The default signal for a model's own text: how sure it was of each value, operation and fact.

A token's alternatives show what its doubt was about. One that is known to say something else is a
rival, and the token counts as p / (p + rivals). Other doubt counts too, at a lower weight, unless
it is shown to be mere wording. The weights were chosen on generated stories: docs/method.md.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from slipfinder._trace.signals.facts import Fact, Givens, body_start, numbers_of, words_of
from slipfinder._trace.signals.numerals import CALCULATION, NUMBER, NUMERIC, OPERATIONS, digits_of
from slipfinder._trace.signals.wording import strongest_other
from slipfinder._trace.trace import Token

Weighed = tuple[float, Token]  # a log-probability, and its token

_SURE = 0.99  # beside the numbers, a likelier token is passed over
_COPIED = 0.5  # the weight of a number that appeared before, outside a calculation
_CALCULATING = 2  # of an operation, or of whether to calculate at all
_STOPPING = 3  # of a rival that would use a fact that is left, in place of answering
_AHEAD = 0.2  # and of one that turns to a later fact, which may be only another order
_MOST_AHEAD = math.log(0.7)
_UNEXPLAINED = 0.25  # the weight of doubt that may be wording
_MOST_UNEXPLAINED = math.log(0.35)  # so that it stops a `clean`, and alone convicts nothing
_LEAST = 1e-12

_SAYS_SOMETHING = re.compile(r"(?<!\\)\b\w")  # unlike brackets, spaces and LaTeX's commands
_VERDICT = re.compile(
    r"(?:\b(?:is|are|was|were|be)|[Aa]nswer\W{0,3})(?: not)?( an?| the)? "
    r"[*(]{0,3}([^\W\d_]+)(?=(\W*$)?)"
)
_WORD = re.compile(r"[^\W\d_]+")
_ENOUGH_WORDS = 5  # to expect one of these among them
_ENGLISH = frozenset(
    _WORD.findall(
        "the of and to is are were be that this it we you he she they has have had with for from "
        "not now then there which what how by at or if each let find answer step first next does"
    )
)
# To weigh one word against another of its line is to weigh two meanings.
_OPPOSED = [
    frozenset(line.split())
    for line in (
        "zero one two three four five six seven eight nine ten eleven twelve twenty thirty "
        "hundred thousand half third quarter twice double triple",
        "plus minus times divided",
        "add subtract multiply divide",
        "yes no",
        "true false",
        "more less",
        "odd even",
    )
]
_OPPOSITES = {(one, other) for words in _OPPOSED for one in words for other in words}


@dataclass
class Known:
    """What the problem and the steps so far have said."""

    numbers: set[str]
    words: set[str]
    facts: Givens

    @classmethod
    def of(cls, problem: str) -> "Known":
        return cls(numbers_of(problem), words_of(problem), Givens.of(problem))


def weigh(tokens: Sequence[Token], known: Known) -> list[Weighed]:
    """The doubts of one step, which is then added to what is `known`."""
    text = "".join(token.text for token in tokens)
    start = body_start(text)
    step = _Step(text, start, known)
    ends = accumulate(len(token.text) for token in tokens)
    placed = [
        (token, end)
        for token, end in zip(tokens, ends, strict=True)
        if token.probability is not None and end > start
    ]
    found = [(step.doubt(token, end - len(token.text), end), token) for token, end in placed]
    unexplained = [  # by how far it passes the doubt that is explained
        (_unexplained(token) - log, token)
        for (token, end), (log, _) in zip(placed, found, strict=True)
        if end - 1 not in step.numbers
    ]
    if not (step.numbers or _is_english(text)):  # then a rival cannot be told from a rewording
        chances = [(t.probability, t) for t in tokens if t.probability is not None]
        found = [(math.log(max(p, _LEAST)) / len(chances), token) for p, token in chances]
    # Only the worst counts, or a long step would be blamed for its many words.
    worst = sorted(unexplained, key=lambda pair: pair[0])[:1]
    known.words |= words_of(text)
    return [(log, token) for log, token in (*found, *worst) if log < 0]


def _unexplained(token: Token) -> float:
    """The weighted log of its share against the likeliest word that may mean something else."""
    assert token.probability is not None
    if token.probability >= _SURE:
        return 0
    log = _log_share(token.probability, strongest_other(token))
    return max(_UNEXPLAINED * log, _MOST_UNEXPLAINED)


def _is_english(text: str) -> bool:
    """A few words in Latin letters are taken to be."""
    words = _WORD.findall(text.lower())
    letters = "".join(words)
    if 2 * sum(map(str.isascii, letters)) < len(letters):
        return False
    return len(words) < _ENOUGH_WORDS or not _ENGLISH.isdisjoint(words)


class _Cues(NamedTuple):
    """What only some facts of the problem hold, so that a token can be seen to turn to them."""

    numbers: set[str]
    words: set[str]

    @classmethod
    def of(cls, facts: Sequence[Fact], own: set[str]) -> "_Cues":
        words = set[str]().union(*(fact.words for fact in facts)) - own
        return cls(set[str]().union(*(fact.numbers for fact in facts)), words)

    def mass(self, token: Token, before: str = "", opens: bool = False) -> float:
        """The probability of the rivals.

        `before` is the start of the number that the token is in.
        """

        def is_cue(text: str) -> bool:
            if text.isdigit():
                return any(number.startswith(text) for number in self.numbers)
            return text in self.words or (opens and any(w.startswith(text) for w in self.words))

        others = (((before + text).strip().lower(), share) for text, share in token.alternatives)
        return sum(share for text, share in others if text and is_cue(text))


class _Step:
    """What each place of a step's text holds."""

    def __init__(self, text: str, start: int, known: Known) -> None:
        self.text, self.known, self.turn = text, known, known.facts.take(text)
        own = words_of(text).union(*(fact.words for fact in self.turn.taken))
        self.passed, self.ahead = (
            _Cues.of(each, own) for each in (self.turn.passed, self.turn.ahead)
        )
        self.calculating = {
            at for m in CALCULATION.finditer(text, start) for at in range(*m.span())
        }
        self.numbers: dict[int, tuple[int, bool]] = {}  # its number's start, and whether it is new
        for number in NUMBER.finditer(text, start):
            is_new = digits_of(number[0]) not in known.numbers
            self.numbers |= dict.fromkeys(range(*number.span()), (number.start(), is_new))
            known.numbers.add(digits_of(number[0]))
        self.verdicts = {m.end(2): m for m in _VERDICT.finditer(text, start)}

    def doubt(self, token: Token, start: int, end: int) -> float:
        """The weighted log of its share against its rivals."""
        assert token.probability is not None
        is_empty = start == end  # the rest of a character, which the token before began
        chance, places = token.probability, range(start - 1 if is_empty else start, end)
        if number := next((self.numbers[at] for at in places if at in self.numbers), None):
            # Where a number starts, a word in its place is only another way to put it.
            others = token.alternatives if start <= number[0] < end else ()
            is_sign = token.text.strip() in ("-", "−")  # whose rival is the space before digits
            worded = sum(
                share
                for text, share in others
                if not NUMERIC.search(text) and (text.strip() or not is_sign)
            )
            doubt = _log_share(chance, 1 - chance - worded)
            if number[1] or (chance < _SURE and start in self.calculating):
                return doubt
            return _COPIED * doubt + self._passing(token, self.text[number[0] : start], start)
        if chance >= _SURE:
            return 0
        if end - 1 in self.calculating:
            return self._in_calculation(token, chance)
        if self.is_named_result(start, end) and chance:
            worded = sum(share for text, share in token.alternatives if not _is_content(text))
            return _log_share(chance, 1 - chance - worded)
        rivals = sum(
            share
            for other, share in token.alternatives
            if self._is_rival(token.text, other, start, end)
        )
        ahead = max(_AHEAD * _log_share(chance, self.ahead.mass(token)), _MOST_AHEAD)
        return _log_share(chance, rivals) + ahead + self._passing(token, "", start)

    def _passing(self, token: Token, before: str, start: int) -> float:
        """Doubt about leaving a fact out."""
        assert token.probability is not None
        mass = self.passed.mass(token, before, opens=not self.text[:start].strip())
        return (_STOPPING if self.turn.answers else 1) * _log_share(token.probability, mass)

    def _in_calculation(self, token: Token, chance: float) -> float:
        """Here all doubt counts, except about notation."""
        own = OPERATIONS.get(token.text.strip())
        if not (own or token.alternatives):
            return 0

        def is_notation(other: str) -> bool:
            if operation := OPERATIONS.get(other.strip()):
                return operation == own
            return not _SAYS_SOMETHING.search(other) or other.strip() == token.text.strip()

        if not own and token.text.strip():  # a unit or a bracket, which could have been left out
            return 0
        notation = sum(share for other, share in token.alternatives if is_notation(other))
        return _CALCULATING * _log_share(chance, 1 - chance - notation)

    def is_named_result(self, start: int, end: int) -> bool:
        """Whether the word is a step's result, as in "so Tom is a reptile"."""
        found = (m for m in self.verdicts.values() if start < m.end(2) and m.start(2) < end)
        return any(m[3] is not None and (m[1] in (" a", " an") or "nswer" in m[0]) for m in found)

    def _is_rival(self, own: str, other: str, start: int, end: int) -> bool:
        if start - 1 in self.numbers and other[:1].isdigit():  # the number might have gone on
            return True
        if end in self.numbers and other.strip() in ("-", "−") and not self._opens(start):
            return not own.strip()  # or have had a sign
        own, other = own.strip(), other.strip()
        if own.lower() == other.lower():
            return False
        if own.istitle() and other.istitle() and not self._opens(start):  # two names
            return len(other) > 1 and other.lower() in self.known.words
        return (own.lower(), other.lower()) in _OPPOSITES

    def _opens(self, at: int) -> bool:
        """Whether a sentence or a line starts here."""
        return self.text[max(at - 9, 0) : at].rstrip(" *")[-1:] in ".:!?\n"


def _log_share(chance: float, rivals: float) -> float:
    return math.log(max(chance / (chance + rivals), _LEAST)) if rivals > 0 else 0.0


def _is_content(text: str) -> bool:
    return any(map(str.isalnum, text))
