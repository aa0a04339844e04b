"""What a hazard model can weigh, by name. A calibration stores the names that it uses.

None grows with position, so that a trace longer than any fitted one stays in range.
"""

from collections.abc import Callable, Iterable

import numpy as np

from slipfinder._localize.evidence import Evidence, Matrix
from slipfinder._trace import Kind

_CLIP = 1e-4


def logit(probability: Matrix) -> Matrix:
    clipped = np.clip(probability, _CLIP, 1 - _CLIP)
    return np.log(clipped / (1 - clipped))


def _log_surprise(probability: Matrix) -> Matrix:
    """A product over many tokens can be tiny, so a logit would clip it or be ruled by it."""
    return np.log(0.1 - np.log(np.maximum(probability, 1e-300)))


def _position(evidence: Evidence) -> Matrix:
    return np.ones_like(evidence.confidence).cumsum(axis=1)


def _lowest_later(evidence: Evidence) -> Matrix:
    later = np.pad(evidence.confidence[:, 1:], ((0, 0), (0, 1)), constant_values=1)
    return np.fmin.accumulate(later[:, ::-1], axis=1)[:, ::-1]


_OF_VALUES: dict[str, Callable[[Evidence], Matrix]] = {
    "logit": lambda e: logit(e.confidence),
    "is_first": lambda e: 1.0 * (_position(e) == 1),
    "is_second": lambda e: 1.0 * (_position(e) == 2),
    "first_logit": lambda e: (_position(e) == 1) * logit(e.confidence),
    "lowest_later": _lowest_later,
}
# Steps of free text differ in length and kind, so two more of their signals are weighed.
_OF_TEXT: dict[str, Callable[[Evidence], Matrix]] = {
    "surprise": lambda e: _log_surprise(e.confidence),
    "surprise_all": lambda e: _log_surprise(e.columns["all"]),
    "surprise_signs": lambda e: _log_surprise(e.columns["signs"]),
    "one_over_position": lambda e: 1 / _position(e),
    "share_done": lambda e: (_position(e) - 0.5) / e.depths[:, None],
    "is_last": lambda e: 1.0 * (_position(e) == e.depths[:, None]),
}
FEATURES = _OF_VALUES | _OF_TEXT


def feature_names(kind: Kind) -> list[str]:
    return list(_OF_TEXT if kind == "text" else _OF_VALUES)


def columns_needed(names: Iterable[str]) -> list[str]:
    """The columns of the evidence that these features read."""
    return [name.removeprefix("surprise_") for name in names if name.startswith("surprise_")]


def features(evidence: Evidence, names: Iterable[str]) -> dict[str, Matrix]:
    return {name: FEATURES[name](evidence) for name in names}
