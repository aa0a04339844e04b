"""The values that a step may take, and what a model weighed while it wrote one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Whole numbers are a range, so that a billion of them need not be listed.
Values = range | tuple[str, ...]


def is_value(values: Values, text: str) -> bool:
    if isinstance(values, range):
        return text.isascii() and text.isdigit() and str(int(text)) == text and int(text) in values
    return text in values


@lru_cache(maxsize=1 << 16)
def following(values: Values, text: str) -> str:
    """The characters that can follow `text` on the way to a value."""
    if isinstance(values, range):
        return "".join(digit for digit in "0123456789" if _starts_number(values, text + digit))
    nexts = {word[len(text)] for word in values if word.startswith(text) and word != text}
    return "".join(sorted(nexts))


def _starts_number(numbers: range, digits: str) -> bool:
    if digits.startswith("0"):
        return digits == "0" and 0 in numbers
    low, high = int(digits), int(digits) + 1
    while low < numbers.stop and high <= numbers.start:
        low, high = low * 10, high * 10
    return low < numbers.stop


def settled(values: Values, text: str) -> str | None:
    """The one value that starts with `text`, or None while there is still a choice."""
    while nexts := following(values, text):
        if len(nexts) > 1 or is_value(values, text):
            return None
        text += nexts
    return text


class Partial(NamedTuple):
    """A value that is being written."""

    values: Values
    written: str = ""
    needs_space: bool = False  # the tokenizer joins the space before the value to its first token

    @property
    def can_end(self) -> bool:
        return is_value(self.values, self.written)

    def nexts(self) -> str:
        return " " if self.needs_space else following(self.values, self.written)

    def after(self, piece: str) -> "Partial | None":
        """The state once `piece` is written, or None if no value goes that way."""
        state = self
        for character in piece:
            if character not in state.nexts():
                return None
            state = Partial(self.values, state.written + ("" if state.needs_space else character))
        return state


TOP = 20  # the tokens whose mean logprob DeepConf takes
END = ""  # the option of ending a value that could go on
_LEAST = 1e-9  # below this, one minus a sum of float32 probabilities is only rounding


@dataclass(eq=False, slots=True)
class Distribution:
    """Over the next token. A logit less `normalizer` is a log-probability."""

    allowed: tuple[str, ...]
    allowed_logits: NDArray[np.float32]
    top: tuple[str, ...]
    top_logits: NDArray[np.float32]
    normalizer: float
    entropy: float  # of the whole vocabulary, in nats
    context_tokens: int
    unseen: float = 0.0  # the most probability that allowed tokens which a server left out can have
    self_certainty: float = math.nan  # its divergence from a uniform distribution
    all_logits: NDArray[np.float32] | None = None


class Options:
    """The ways in which a value can go on at one token. At this size, plain floats beat arrays."""

    __slots__ = ("can_end", "distribution", "log_mass")

    def __init__(self, distribution: Distribution, can_end: bool) -> None:
        self.distribution, self.can_end = distribution, can_end
        total = distribution.normalizer
        # Log-probabilities in the whole vocabulary. Any other token ends a complete value.
        self.log_mass: list[float] = [x - total for x in distribution.allowed_logits.tolist()]
        if can_end:
            rest = 1 - sum(map(math.exp, self.log_mass)) - distribution.unseen
            self.log_mass.append(math.log(max(rest, _LEAST)))

    @property
    def pieces(self) -> tuple[str, ...]:
        return (*self.distribution.allowed, END) if self.can_end else self.distribution.allowed

    def softmax(self, temperature: float = 1.0) -> list[float]:
        """Probabilities among the options alone. Unseen ones count as much as they could."""
        peak, unseen = max(self.log_mass), self.distribution.unseen
        weights = [math.exp((log - peak) / temperature) for log in self.log_mass]
        total = sum(weights) + (unseen and unseen / math.exp(peak))
        return [weight / total for weight in weights]


class Choice(NamedTuple):
    options: Options
    taken: int


def confidence_of(choices: Sequence[Choice]) -> float:
    return math.prod([options.softmax()[taken] for options, taken in choices])
