"""A fitted hazard model with its conformal threshold, as a readable file."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._files import read_json, write_json
from slipfinder._localize import hazard
from slipfinder._localize.evidence import Evidence, Matrix
from slipfinder._localize.features import FEATURES, columns_needed, feature_names, features
from slipfinder._localize.truth import Truth
from slipfinder._trace import Trace, kind_of

_INNER_FOLDS = 5
_LEAST_CLEAN = 5


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` learned about one model's confidences."""

    weights: dict[str, float]
    threshold: float
    coverage: float
    signal: str = "confidence"
    models: Sequence[str] = ()
    traces: int = 0
    longest: int = 0

    def save(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path), {"version": 1, "kind": "slipfinder calibration", **asdict(self)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Calibration":
        stored = read_json(Path(path))
        try:
            weights = {str(name): float(weight) for name, weight in stored["weights"].items()}
            shares = float(stored["threshold"]), float(stored["coverage"])
            sizes = int(stored["traces"]), int(stored["longest"])
            if "intercept" not in weights or not weights.keys() - {"intercept"}:
                raise ValueError("it lacks its weights")
            if unknown := weights.keys() - {"intercept", *FEATURES}:
                raise ValueError(f"it weighs '{min(unknown)}', which this slipfinder does not know")
            if not all(map(math.isfinite, weights.values())) or not all(
                0 <= s <= 1 for s in shares
            ):
                raise ValueError("a number is out of range")
            models = tuple(map(str, stored["models"]))
            return cls(weights, *shares, str(stored["signal"]), models, *sizes)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise SlipfinderError(
                f"{path}: not a calibration ({cause}); make one with 'slipfinder calibrate'"
            ) from None


def weighed(calibration: Calibration) -> list[str]:
    """The names of its features."""
    return [name for name in calibration.weights if name != "intercept"]


def predict(calibration: Calibration, evidence: Evidence) -> Matrix:
    return hazard.p_right(calibration.weights, features(evidence, weighed(calibration)))


def fit(evidence: Evidence, names: Sequence[str], truth: Truth, coverage: float) -> Calibration:
    """The threshold comes from held-out predictions, since fitted ones flatter the model."""
    columns, at_risk = features(evidence, names), hazard.steps_at_risk(evidence, truth.first)
    folds = hazard.deal_folds(truth.groups, truth.erring, _INNER_FOLDS, seed=0)
    predicted = hazard.held_out(columns, at_risk, truth.first, folds)
    threshold = hazard.conformal_threshold(predicted, truth.first, coverage)
    return Calibration(hazard.fit(columns, at_risk, truth.first), threshold, coverage)


def calibrate(traces: Sequence[Trace], signal: str, coverage: float) -> Calibration:
    if not 0 < coverage < 1:
        raise SlipfinderError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage}")
    truth, names = Truth.of(traces), feature_names(kind_of(traces))
    if (erring := truth.erring_problems) < hazard.LEAST_ERRING_GROUPS:
        raise SlipfinderError(
            f"a calibration needs errors in at least {hazard.LEAST_ERRING_GROUPS} different "
            f"problems, and these traces have them in {erring}"
        )
    if (clean := np.count_nonzero(~truth.erring)) < _LEAST_CLEAN:
        message = (
            f"only {clean} of the traces are clean, so this calibration will call few traces "
            "clean; label a fair sample, with 'first_error': null for the clean ones"
        )
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    fitted = fit(Evidence.of(traces, signal, columns_needed(names)), names, truth, coverage)
    if fitted.threshold == 1:
        message = f"too few erring traces for {coverage:.0%} coverage, so every step is a candidate"
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    models = tuple(sorted({trace.model for trace in traces} - {""}))
    longest = int(truth.depths.max())
    return replace(fitted, signal=signal, models=models, traces=len(traces), longest=longest)
