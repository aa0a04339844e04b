"""A step's confidence, from its tokens. In prose most doubt is about wording, so numbers lead."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import repeat

from slipfinder._text.align import tokens_of
from slipfinder._text.foreign import damping, repeated_words
from slipfinder._text.split import NUMBERING
from slipfinder._trace import Step, Token

_NUMBER = re.compile(r"(?:(?<==)[-−]|(?<== )[-−])?\d+(?:[.,]\d+)*")  # a result has its sign
_NUMERIC = re.compile(r"\d|^\s*[-−.]$")
_SIGNS = frozenset("+-−*×/÷")
_COPIED = 0.5  # the weight of a number that appeared before, against 1 for a new one
_REPEATED = 0.15  # and of a word that did, in foreign text
_WORDING = 0.25  # the weight of a step without numbers, in a trace that has some
_LEAST = 1e-12

Weighed = tuple[float, Token]  # a log-probability, and its token


def scored_steps(
    steps: Sequence[Sequence[Token]], problem: str = "", foreign: bool = False
) -> tuple[Step, ...]:
    """Every aggregation, with `result` as the confidence. `foreign` tokens come from a reader."""
    seen = {number.lstrip("-−") for number in _NUMBER.findall(problem)}
    numbers = [_new_and_copied(tokens, seen) for tokens in steps]
    wording = _WORDING if foreign or any(new or copied for new, copied in numbers) else 1.0
    divisor, repeats = (damping(steps), repeated_words(steps)) if foreign else (1, repeat(0))
    scored = []
    for tokens, (new, copied), repeated in zip(steps, numbers, repeats, strict=False):
        words = [(_log(t.probability), t) for t in tokens if t.probability is not None]
        mean = _total(words) / max(len(words), 1)
        fallback = 0.0 if new or copied else wording * mean
        logs = {
            "result": _total(new) + _COPIED * _total(copied) + _REPEATED * repeated + fallback,
            "new": _total(new) + fallback,
            "numbers": _total(new) + _total(copied) + fallback,
            "signs": sum(log for log, token in words if token.text.strip() in _SIGNS),
            "all": _total(words),
            "mean": mean,
            "min": min((log for log, _ in words), default=0.0),
        }
        signals = {name: math.exp(log / divisor) for name, log in logs.items()}
        telling = [*new, *((_COPIED * log, token) for log, token in copied)] or words
        weakest = min(telling, key=lambda pair: pair[0])[1] if telling else None
        text = "".join(token.text for token in tokens)
        scored.append(Step(text, signals["result"], signals, weakest, tuple(tokens)))
    return tuple(scored)


def _new_and_copied(tokens: Sequence[Token], seen: set[str]) -> tuple[list[Weighed], list[Weighed]]:
    """The tokens of a step's numbers. Its numbers are added to `seen`."""
    new: list[Weighed] = []
    copied: list[Weighed] = []
    mark = NUMBERING.match("".join(token.text for token in tokens))
    for number, own in tokens_of(_NUMBER, tokens, mark.end() if mark else 0):
        digits = number.lstrip("-−")
        (copied if digits in seen else new).extend(_weighed(own))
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
