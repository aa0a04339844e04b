"""What a model weighed at one token of a scaffolded value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

END = ""  # the option of ending a value that could go on
_LEAST = 1e-9  # below this, one minus a sum of float32 probabilities is only rounding


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True)
class Options:
    """The ways in which a value can go on at one token."""

    distribution: Distribution
    can_end: bool

    @property
    def pieces(self) -> tuple[str, ...]:
        return (*self.distribution.allowed, END) if self.can_end else self.distribution.allowed

    @cached_property
    def log_mass(self) -> NDArray[np.float64]:
        """Log-probabilities in the whole vocabulary. Any other token ends a complete value."""
        found = self.distribution
        logs = found.allowed_logits.astype(np.float64) - found.normalizer
        if self.can_end:
            return np.append(logs, math.log(max(1 - np.exp(logs).sum() - found.unseen, _LEAST)))
        return logs

    def softmax(self, temperature: float = 1.0) -> NDArray[np.float64]:
        """Probabilities among the options alone. Unseen ones count as much as they could."""
        weights: NDArray[np.float64] = np.exp((self.log_mass - self.log_mass.max()) / temperature)
        unseen = self.distribution.unseen
        return weights / (
            float(weights.sum()) + (unseen and unseen / math.exp(self.log_mass.max()))
        )


@dataclass(frozen=True)
class Choice:
    options: Options
    taken: int


def confidence_of(choices: Sequence[Choice]) -> float:
    return math.prod(float(choice.options.softmax()[choice.taken]) for choice in choices)
