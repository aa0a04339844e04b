"""What a hazard model can weigh, by name. A calibration stores the names that it uses.

None grows with position, so that a trace longer than any fitted one stays in range.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.rows import Matrix, Values
from slipfinder._trace.trace import Kind

_CLIP = 1e-4
# To a fit, any constant stands for a missing confidence. Stored calibrations had this one.
_NO_CONFIDENCE = 0.9
_MISSING = ":missing"  # after a check's column: whether the step lacks that number


def logit(probability: Values) -> Values:
    clipped = np.clip(probability, _CLIP, 1 - _CLIP)
    return np.log(clipped / (1 - clipped))


def _log_surprise(probability: Values) -> Values:
    """A product over many tokens can be tiny, so a logit would clip it or be ruled by it."""
    return np.log(0.1 - np.log(np.maximum(probability, 1e-300)))


def _lowest_later(confidence: Matrix) -> Matrix:
    later = np.pad(confidence[:, 1:], ((0, 0), (0, 1)), constant_values=1)
    return np.fmin.accumulate(later[:, ::-1], axis=1)[:, ::-1]


_OF_VALUES: dict[str, Callable[[Evidence], Values]] = {
    "logit": lambda e: logit(e.confidence),
    "is_first": lambda e: 1.0 * (e.rows.position == 1),
    "is_second": lambda e: 1.0 * (e.rows.position == 2),
    "first_logit": lambda e: (e.rows.position == 1) * logit(e.confidence),
    "lowest_later": lambda e: e.rows.along(_lowest_later, e.confidence),
}
# Steps of free text differ in length and kind, so two more of their signals are weighed.
_OF_TEXT: dict[str, Callable[[Evidence], Values]] = {
    "surprise": lambda e: _log_surprise(e.confidence),
    "surprise_all": lambda e: _log_surprise(e.columns["all"]),
    "surprise_signs": lambda e: _log_surprise(e.columns["signs"]),
    "one_over_position": lambda e: 1 / e.rows.position,
    "share_done": lambda e: (e.rows.position - 0.5) / e.rows.depths[e.rows.trace],
    "is_last": lambda e: 1.0 * (e.rows.position == e.rows.depths[e.rows.trace]),
}
_OF_PLACE = ["is_first", "one_over_position", "share_done", "is_last"]
_OF_THE_STEP = {"logit", "surprise", "surprise_all", "surprise_signs"}
FEATURES = _OF_VALUES | _OF_TEXT


def feature_names(kind: Kind, checks: Iterable[str] = (), has_labels: bool = True) -> list[str]:
    """`checks` are columns. With any, a chain's step is judged from the steps up to it alone.

    Without step labels, only a step's own evidence counts: outcomes cannot show where slips lie.
    """
    of_checks = [name for column in checks for name in (column, column + _MISSING)]
    own = {"text": [*_OF_TEXT], "unscored": _OF_PLACE}.get(kind, [*_OF_VALUES])
    if not has_labels:
        own = [name for name in own if name in _OF_THE_STEP]
    return [name for name in own if not (of_checks and name == "lowest_later")] + of_checks


def columns_needed(names: Iterable[str]) -> list[str]:
    """The columns of the evidence that these features read."""
    return [
        name.removeprefix("surprise_")
        for name in names
        if name in ("surprise_all", "surprise_signs")
    ]


def features(evidence: Evidence, names: Iterable[str]) -> dict[str, Values]:
    columns = evidence.check_columns()
    evidence = replace(evidence, confidence=np.nan_to_num(evidence.confidence, nan=_NO_CONFIDENCE))

    def of_a_check(name: str) -> Values:
        column = columns.get(name.removesuffix(_MISSING), np.nan * evidence.confidence)
        return 1.0 * np.isnan(column) if name.endswith(_MISSING) else np.nan_to_num(logit(column))

    return {
        name: FEATURES[name](evidence) if name in FEATURES else of_a_check(name) for name in names
    }
