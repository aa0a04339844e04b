"""A step's confidence, from its tokens. In prose most doubt is about wording, so numbers lead."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from slipfinder._text.split import NUMBERING
from slipfinder._trace import Step, Token

_NUMBER = re.compile(r"(?:(?<==)[-−]|(?<== )[-−])?\d+(?:[.,]\d+)*")  # a result has its sign
_NUMERIC = re.compile(r"\d|^\s*[-−.]$")
_COPIED = 0.5  # the weight of a number that appeared before, against 1 for a new one
_WORDING = 0.25  # the weight of a step without numbers, in a trace that has some
_LEAST = 1e-12

Weighed = tuple[float, Token]  # a log-probability, and its token


def scored_steps(
    steps: Sequence[Sequence[Token]], problem: str, damping: float = 1.0
) -> tuple[Step, ...]:
    """Every aggregation, with `result` as the confidence. `damping` divides log-probabilities."""
    seen = {number.lstrip("-−") for number in _NUMBER.findall(problem)}
    numbers = [_new_and_copied(tokens, seen) for tokens in steps]
    wording = _WORDING if any(new or copied for new, copied in numbers) else 1.0
    scored = []
    for tokens, (new, copied) in zip(steps, numbers, strict=True):
        words = [(_log(t.probability), t) for t in tokens if t.probability is not None]
        mean = _total(words) / max(len(words), 1)
        fallback = 0.0 if new or copied else wording * mean
        logs = {
            "result": _total(new) + _COPIED * _total(copied) + fallback,
            "new": _total(new) + fallback,
            "numbers": _total(new) + _total(copied) + fallback,
            "mean": mean,
            "min": min((log for log, _ in words), default=0.0),
        }
        signals = {name: math.exp(log / damping) for name, log in logs.items()}
        telling = [*new, *((_COPIED * log, token) for log, token in copied)] or words
        weakest = min(telling, key=lambda pair: pair[0])[1] if telling else None
        text = "".join(token.text for token in tokens)
        scored.append(Step(text, signals["result"], signals, weakest, tuple(tokens)))
    return tuple(scored)


def _new_and_copied(tokens: Sequence[Token], seen: set[str]) -> tuple[list[Weighed], list[Weighed]]:
    """The tokens of a step's numbers. Its numbers are added to `seen`."""
    new: list[Weighed] = []
    copied: list[Weighed] = []
    text = "".join(token.text for token in tokens)
    ends = list(accumulate(len(token.text) for token in tokens))
    mark, taken = NUMBERING.match(text), 0
    for number in _NUMBER.finditer(text, mark.end() if mark else 0):
        first = max(taken, bisect_right(ends, number.start()))
        # On to the last token of its last digit, which can be split like any character.
        taken = bisect_right(ends, ends[bisect_left(ends, number.end())])
        digits = number[0].lstrip("-−")
        (copied if digits in seen else new).extend(_weighed(tokens[first:taken]))
        seen.add(digits)
    return new, copied


def _weighed(number: Sequence[Token]) -> Iterator[Weighed]:
    for index, token in enumerate(number):
        if token.probability is not None:
            # Where a number starts, a word in its place is only another way to put it.
            others = () if index else token.alternatives
            worded = sum(share for text, share in others if not _NUMERIC.search(text))
            yield _log(token.probability / max(1 - worded, token.probability, _LEAST)), token


def _log(probability: float) -> float:
    return math.log(max(probability, _LEAST))


def _total(weighed: Sequence[Weighed]) -> float:
    return sum(log for log, _ in weighed)
