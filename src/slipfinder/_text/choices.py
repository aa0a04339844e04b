"""The default signal for a model's own text: how sure it was of each value, operation and fact.

A token's alternatives show what its doubt was about. One that would have said something else is a
rival, and one that would have said the same in other words is not. A token counts as p / (p +
rivals). The weights were chosen on generated stories: docs/free-form.md.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from slipfinder._text.marks import NUMBERING
from slipfinder._text.numerals import CALCULATION, NUMBER, NUMERIC, OPERATIONS, digits_of
from slipfinder._trace import Token

Weighed = tuple[float, Token]  # a log-probability, and its token

_SURE = 0.99  # beside the numbers, a likelier token is passed over
_COPIED = 0.5  # the weight of a number that appeared before, outside a calculation
_CALCULATING = 2  # of an operation, or of whether to calculate at all
_FACT = 0.2  # and of a rival that turns to another fact of the problem
_UNEXPLAINED = math.log(0.85)  # doubt that may be wording stops a `clean`, and convicts nothing
_DOUBTFUL = 0.5
_LEAST = 1e-12

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE = re.compile(r"(?<=[.?!])\s+|\n")
_SAYS_SOMETHING = re.compile(r"(?<!\\)\b\w")  # unlike brackets, spaces and LaTeX's commands
_VERDICT = re.compile(
    r"(?:\b(?:is|are|was|were|be)|[Aa]nswer\W{0,3})(?: not)?( an?| the)? "
    r"[*(]{0,3}([^\W\d_]+)(?=(\W*$)?)"
)
_LAST_WORD = re.compile(r"([^\W\d_]{1,40})\W{0,9}$")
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


@dataclass
class Known:
    """What the problem and the steps so far have said."""

    numbers: set[str]
    words: set[str]
    unused: list[tuple[set[str], set[str]]] = field(default_factory=list)  # numbers, words

    @classmethod
    def of(cls, problem: str) -> "Known":
        facts = [(_numbers(sentence), _words(sentence)) for sentence in _SENTENCE.split(problem)]
        return cls(_numbers(problem), _words(problem), [fact for fact in facts[1:] if fact[0]])

    def other_facts(self, text: str) -> set[str]:
        """Take up the facts that this step uses. Gives the words that only the others have."""
        numbers, own = _numbers(text), _words(text)
        own.update(*(words for given, words in self.unused if given & numbers))
        self.unused = [fact for fact in self.unused if not fact[0] & numbers]
        return set().union(*(words for _, words in self.unused)) - own


def weigh(tokens: Sequence[Token], known: Known) -> list[Weighed]:
    """The doubts of one step, which is then added to what is `known`."""
    text = "".join(token.text for token in tokens)
    start = (
        mark.end() if (mark := NUMBERING.search(text)) and not _numbers(text[: mark.start()]) else 0
    )
    step = _Step(text, start, known)
    ends = accumulate(len(token.text) for token in tokens)
    found = [
        (step.doubt(token, end - len(token.text), end), token)
        for token, end in zip(tokens, ends, strict=True)
        if token.probability is not None and end > start
    ]
    known.words |= _words(text)
    return [(log, token) for log, token in (*found, *_unexplained(tokens, step)) if log < 0]


class _Step:
    """What each place of a step's text holds."""

    def __init__(self, text: str, start: int, known: Known) -> None:
        self.text, self.known, self.facts = text, known, known.other_facts(text[start:])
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
        chance, places = token.probability, range(start - (start == end), end)
        if number := next((self.numbers[at] for at in places if at in self.numbers), None):
            # Where a number starts, a word in its place is only another way to put it.
            others = token.alternatives if start <= number[0] < end else ()
            is_sign = token.text.strip() in ("-", "−")  # whose rival is the space before digits
            worded = sum(
                share
                for text, share in others
                if not NUMERIC.search(text) and (text.strip() or not is_sign)
            )
            weight = 1 if number[1] or (chance < _SURE and start in self.calculating) else _COPIED
            return weight * _log_share(chance, 1 - chance - worded)
        if chance >= _SURE:
            return 0
        if end - 1 in self.calculating:
            return self._in_calculation(token, chance)
        if self.is_named_result(start, end) and chance:
            worded = sum(share for text, share in token.alternatives if not _is_content(text))
            return _log_share(chance, 1 - chance - worded)
        rivals = facts = 0.0
        for other, share in token.alternatives:
            if self._is_rival(token.text, other, start, end):
                rivals += share
            elif other.strip().lower() in self.facts:
                facts += share
        return _log_share(chance, rivals) + max(_FACT * _log_share(chance, facts), _UNEXPLAINED)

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
        """As in "so Tom is a reptile." """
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
        return any({own.lower(), other.lower()} <= words for words in _OPPOSED)

    def _opens(self, at: int) -> bool:
        """Whether a sentence or a line starts here."""
        return self.text[max(at - 9, 0) : at].rstrip(" *")[-1:] in ".:!?\n"


def _unexplained(tokens: Sequence[Token], step: _Step) -> Iterator[Weighed]:
    """A doubtful word that may be the step's result."""
    spans = [m.span(2) for m in step.verdicts.values() if m[3] is not None or not step.numbers]
    if not step.numbers and (last := _LAST_WORD.search(step.text, len(step.text) - 50)):
        spans.append(last.span(1))
    for token, end in zip(tokens, accumulate(len(t.text) for t in tokens), strict=True):
        start = end - len(token.text)
        if token.probability is None or token.probability >= _DOUBTFUL:
            continue
        is_counted = token.probability and step.is_named_result(start, end)
        if not is_counted and any(a < end and start < b for a, b in spans):
            yield _UNEXPLAINED, token
            return


def _log_share(chance: float, rivals: float) -> float:
    return math.log(max(chance / (chance + rivals), _LEAST)) if rivals > 0 else 0.0


def _is_content(text: str) -> bool:
    return any(map(str.isalnum, text))


def _numbers(text: str) -> set[str]:
    return set(map(digits_of, NUMBER.findall(text)))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
