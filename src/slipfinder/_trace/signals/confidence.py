"""A step's signals, from its tokens."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat

from slipfinder._trace.signals.foreign import damping, repeated_words
from slipfinder._trace.signals.numerals import NUMBER, NUMERIC, digits_of
from slipfinder._trace.signals.rivals import Known, Weighed, weigh
from slipfinder._trace.text.marks import NUMBERING
from slipfinder._trace.tokens import tokens_of
from slipfinder._trace.trace import Step, Token, Trace

_SIGNS = frozenset("+-−*×/÷")
_COPIED = 0.5  # the weight of a number that appeared before, against 1 for a new one
_REPEATED = 0.15  # and of a word that did, in foreign text
_WORDING = 0.25  # the weight of a step without numbers, in a trace that has some
_LEAST = 1e-12


class Context:
    """What a problem and the steps scored so far have said."""

    def __init__(self, problem: str) -> None:
        self.seen, self.known = set(map(digits_of, NUMBER.findall(problem))), Known.of(problem)
        self.has_numbers = False


def scored_steps(
    steps: Sequence[Sequence[Token]], problem: str | Context = "", foreign: bool = False
) -> tuple[Step, ...]:
    """The confidence is `choices`. In `foreign` text, which a reader scored, it is `result`."""
    context = Context(problem) if isinstance(problem, str) else problem
    numbers = [_new_and_copied(tokens, context.seen) for tokens in steps]
    context.has_numbers |= any(new or copied for new, copied in numbers)
    wording = _WORDING if foreign or context.has_numbers else 1.0
    divisor, repeats = (damping(steps), repeated_words(steps)) if foreign else (1, repeat(0))
    scored = []
    for tokens, (new, copied), repeated in zip(steps, numbers, repeats, strict=False):
        counted = _counted(tokens, new, copied)
        logs = {name: _total(weighed) for name, weighed in counted.items()}
        logs["mean"] /= max(len(counted["mean"]), 1)
        logs["min"] = min((log for log, _ in counted["min"]), default=0.0)
        for name in ("result", "new", "numbers") if not (new or copied) else ():
            logs[name] = wording * logs["mean"]
        logs["result"] += _REPEATED * repeated
        default = "result" if foreign else "choices"
        if not foreign:
            counted[default] = weigh(tokens, context.known)
            logs[default] = _total(counted[default])
        signals = {name: math.exp(log / divisor) for name, log in logs.items()}
        text, weakest = (
            "".join(token.text for token in tokens),
            _weakest(counted[default] or counted["result"]),
        )
        scored.append(Step(text, signals[default], signals, weakest, tuple(tokens)))
    return tuple(scored)


def weakest_tokens(trace: Trace, signal: str) -> list[Token | None]:
    """Each step's weakest token among those that this signal counts."""
    if (
        trace.kind != "text"
        or signal in ("confidence", "choices")
        or ":" in signal
        or not trace.steps[0].tokens
    ):
        return [step.weakest for step in trace.steps]
    seen = set(map(digits_of, NUMBER.findall(trace.problem)))
    counted = (_counted(s.tokens, *_new_and_copied(s.tokens, seen)) for s in trace.steps)
    return [_weakest(each[signal]) for each in counted]


def _counted(
    tokens: Sequence[Token], new: list[Weighed], copied: list[Weighed]
) -> dict[str, list[Weighed]]:
    """The tokens behind each signal. A step without numbers goes by its words."""
    words = [(_log(t.probability), t) for t in tokens if t.probability is not None]
    fallback = [] if new or copied else words
    return {
        "result": [*new, *((_COPIED * log, token) for log, token in copied), *fallback],
        "new": new + fallback,
        "numbers": new + copied + fallback,
        "signs": [(log, token) for log, token in words if token.text.strip() in _SIGNS],
        **dict.fromkeys(("all", "mean", "min"), words),
    }


def _weakest(weighed: Sequence[Weighed]) -> Token | None:
    return min(weighed, key=lambda pair: pair[0])[1] if weighed else None


def _new_and_copied(tokens: Sequence[Token], seen: set[str]) -> tuple[list[Weighed], list[Weighed]]:
    """The tokens of a step's numbers. Its numbers are added to `seen`."""
    new: list[Weighed] = []
    copied: list[Weighed] = []
    mark = NUMBERING.match("".join(token.text for token in tokens))
    for number, own in tokens_of(NUMBER, tokens, mark.end() if mark else 0):
        digits = digits_of(number)
        (copied if digits in seen else new).extend(_weighed(own))
        seen.add(digits)
    return new, copied


def _weighed(number: Sequence[Token]) -> Iterator[Weighed]:
    for index, token in enumerate(number):
        if token.probability is not None:
            # Where a number starts, a word in its place is only another way to put it.
            others = () if index else token.alternatives
            worded = sum(share for text, share in others if not NUMERIC.search(text))
            yield _log(token.probability / max(1 - worded, token.probability, _LEAST)), token


def _log(probability: float) -> float:
    return math.log(max(probability, _LEAST))


def _total(weighed: Sequence[Weighed]) -> float:
    return sum(log for log, _ in weighed)
