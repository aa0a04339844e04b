"""A fitted hazard model with its conformal threshold, as a readable file."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._files import read_json, write_json
from slipfinder._localize import hazard
from slipfinder._localize.evidence import Evidence, Indices, Matrix
from slipfinder._trace import Trace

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
            kinds = [{"intercept", *names} for names in (hazard.FEATURES, hazard.TEXT_FEATURES)]
            if set(weights) not in kinds:
                raise ValueError("its weights are not this model's")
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


def predict(calibration: Calibration, evidence: Evidence) -> Matrix:
    return hazard.p_right(calibration.weights, hazard.features(evidence))


def extras_of(calibration: Calibration) -> list[str]:
    return list(hazard.TEXT_EXTRAS) if hazard.TEXT_FEATURES[0] in calibration.weights else []


def evidence_for_fitting(traces: Sequence[Trace], signal: str) -> Evidence:
    is_text = all(trace.steps[0].signals.keys() >= set(hazard.TEXT_EXTRAS) for trace in traces)
    return Evidence.of(traces, signal, hazard.TEXT_EXTRAS if is_text else ())


def fit_with_threshold(
    evidence: Evidence, first_errors: Indices, groups: Indices, coverage: float, seed: int = 0
) -> Calibration:
    """The threshold comes from held-out predictions, since fitted ones flatter the model."""
    columns, at_risk = hazard.features(evidence), hazard.steps_at_risk(evidence, first_errors)
    folds = hazard.deal_folds(groups, first_errors > 0, _INNER_FOLDS, seed)
    predicted = hazard.held_out(columns, at_risk, first_errors, folds)
    threshold = hazard.conformal_threshold(predicted, first_errors, coverage)
    return Calibration(hazard.fit(columns, at_risk, first_errors), threshold, coverage)


def first_errors_of(traces: Sequence[Trace]) -> Indices:
    """From 1, with 0 for a clean trace."""
    return np.array([(trace.label and trace.label.first_error) or 0 for trace in traces])


def groups_of(traces: Sequence[Trace]) -> Indices:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(trace.cluster, len(numbers)) for trace in traces])


def calibrate(traces: Sequence[Trace], signal: str, coverage: float) -> Calibration:
    if not 0 < coverage < 1:
        raise SlipfinderError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage}")
    first_errors, groups = first_errors_of(traces), groups_of(traces)
    if (erring := len(set(groups[first_errors > 0]))) < hazard.LEAST_ERRING_GROUPS:
        raise SlipfinderError(
            f"a calibration needs errors in at least {hazard.LEAST_ERRING_GROUPS} different "
            f"problems, and these traces have them in {erring}"
        )
    if (clean := np.count_nonzero(first_errors == 0)) < _LEAST_CLEAN:
        message = (
            f"only {clean} of the traces are clean, so this calibration will call few traces "
            "clean; label a fair sample, with 'first_error': null for the clean ones"
        )
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    evidence = evidence_for_fitting(traces, signal)
    fitted = fit_with_threshold(evidence, first_errors, groups, coverage)
    if fitted.threshold == 1:
        message = f"too few erring traces for {coverage:.0%} coverage, so every step is a candidate"
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    models = tuple(sorted({trace.model for trace in traces} - {""}))
    longest = int(evidence.depths.max())
    return Calibration(
        fitted.weights, fitted.threshold, coverage, signal, models, len(traces), longest
    )
