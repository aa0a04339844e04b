"""The one record in the middle. Every source becomes traces; nothing after knows the source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_STEPS = 100_000  # in one trace


class Token(NamedTuple):
    text: str
    probability: float | None  # None where the source did not say
    alternatives: tuple[tuple[str, float], ...] = ()  # what else the model weighed, best first


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    confidence: float
    signals: Mapping[str, float] = field(default_factory=dict)  # stand-ins, also from 0 to 1
    weakest: Token | None = None
    tokens: tuple[Token, ...] = ()
    allowed_mass: float | None = None
    value: str | None = None  # in a scaffolded chain, what the model chose

    def signal(self, name: str) -> float | None:
        return self.confidence if name == "confidence" else self.signals.get(name)


@dataclass(frozen=True, slots=True)
class Label:
    """Which steps are wrong. None stands for a step that nobody judged."""

    slips: tuple[bool | None, ...]
    answer_correct: bool | None = None

    @classmethod
    def from_first_error(cls, first: int | None, steps: int, answer: bool | None = None) -> "Label":
        if first is None:
            return cls((False,) * steps, answer)
        return cls((False,) * (first - 1) + (True,) + (None,) * (steps - first), answer)

    @property
    def first_error(self) -> int | None:
        return self.slips.index(True) + 1 if True in self.slips else None


@dataclass(frozen=True, slots=True)
class Trace:
    id: str
    steps: tuple[Step, ...]
    problem: str = ""
    group: str = ""
    model: str = ""
    label: Label | None = None
    doubts: tuple[str, ...] = ()  # reasons why it cannot be called clean
    notes: tuple[str, ...] = ()
    start: str | None = None  # in a scaffolded chain, the value before step 1

    @property
    def cluster(self) -> str:
        """Traces that share this are resampled and held out together."""
        return self.group or self.problem or self.id


@dataclass(frozen=True, slots=True)
class Written:
    """A solution that has no confidences until a model reads it."""

    id: str
    steps: tuple[str, ...]
    problem: str = ""
    group: str = ""
    label: Label | None = None
    leads: tuple[str, ...] = ()  # if it came as one text: what stands before each step
