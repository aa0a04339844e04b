"""What a model weighed at one token of a scaffolded value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
