"""A decoded chain: for each step, the choices that spelled its value."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slipfinder._models.base import Reading

END = ""  # the option of ending a value that could go on
_LEAST = 1e-9  # below this, one minus a sum of float32 probabilities is only rounding


@dataclass(frozen=True)
class Options:
    """The ways in which a value can go on at one token."""

    reading: Reading
    can_end: bool

    @property
    def pieces(self) -> tuple[str, ...]:
        return (*self.reading.allowed, END) if self.can_end else self.reading.allowed

    @cached_property
    def log_mass(self) -> NDArray[np.float64]:
        """Log-probabilities in the whole vocabulary. Any other token ends a complete value."""
        logs = self.reading.allowed_logits.astype(np.float64) - self.reading.normalizer
        if self.can_end:
            return np.append(
                logs, math.log(max(1 - np.exp(logs).sum() - self.reading.unseen, _LEAST))
            )
        return logs

    def softmax(self, temperature: float = 1.0) -> NDArray[np.float64]:
        """Probabilities among the options alone. Unseen ones count as much as they could."""
        weights: NDArray[np.float64] = np.exp((self.log_mass - self.log_mass.max()) / temperature)
        unseen = self.reading.unseen and self.reading.unseen / math.exp(self.log_mass.max())
        return weights / (float(weights.sum()) + unseen)


@dataclass(frozen=True)
class Choice:
    options: Options
    taken: int


@dataclass(frozen=True)
class DecodedStep:
    value: str
    choices: tuple[Choice, ...]

    @cached_property
    def confidence(self) -> float:
        return math.prod(float(choice.options.softmax()[choice.taken]) for choice in self.choices)


Chain = tuple[DecodedStep, ...]


def values_of(chain: Chain) -> list[str]:
    return [step.value for step in chain]
