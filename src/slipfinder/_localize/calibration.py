"""A fitted hazard model with its conformal threshold, as a readable file."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._files import read_json, write_json
from slipfinder._localize import hazard
from slipfinder._localize.default_rule import default_rule
from slipfinder._localize.evidence import Evidence, meant
from slipfinder._localize.features import FEATURES, columns_needed, feature_names, features
from slipfinder._localize.probes import Probes, fit_probes, with_probes
from slipfinder._localize.rows import Values
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import UNCALIBRATED_SHARE, Judgement, judge
from slipfinder._trace.trace import Trace, kind_of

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
    checks: Sequence[str] = ()
    probes: Probes = field(default_factory=dict)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path), {"version": 2, "kind": "slipfinder calibration", **asdict(self)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Calibration":
        stored = read_json(Path(path), newest=2)
        try:
            checks = tuple(map(str, stored.get("checks", ())))
            probes = {str(k): list(map(float, v)) for k, v in stored.get("probes", {}).items()}
            weights = {str(name): float(weight) for name, weight in stored["weights"].items()}
            shares = float(stored["threshold"]), float(stored["coverage"])
            sizes = int(stored["traces"]), int(stored["longest"])
            if "intercept" not in weights or not weights.keys() - {"intercept"}:
                raise ValueError("it lacks its weights")
            of_checks = [
                name for name in weights if name.startswith(tuple(f"{c}." for c in checks))
            ]
            if unknown := weights.keys() - {"intercept", *FEATURES, *of_checks}:
                raise ValueError(f"it weighs '{min(unknown)}', which this slipfinder does not know")
            numbers = [*weights.values(), *(weight for each in probes.values() for weight in each)]
            if not all(map(math.isfinite, numbers)) or not all(0 <= s <= 1 for s in shares):
                raise ValueError("a number is out of range")
            models = tuple(map(str, stored["models"]))
            return cls(weights, *shares, str(stored["signal"]), models, *sizes, checks, probes)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise SlipfinderError(
                f"{path}: not a calibration ({cause}); make one with 'slipfinder calibrate'"
            ) from None


def weighed(calibration: Calibration) -> list[str]:
    """The names of its features."""
    return [name for name in calibration.weights if name != "intercept"]


def predict(calibration: Calibration | None, evidence: Evidence) -> Values:
    """Each step's chance of being right, if all before it are."""
    if calibration is None:
        return default_rule(evidence)
    columns = features(with_probes(evidence, calibration.probes), weighed(calibration))
    return hazard.p_right(calibration.weights, columns)


def evidence_for(calibration: Calibration | None, traces: Sequence[Trace], signal: str) -> Evidence:
    return Evidence.of(traces, signal, columns_needed(weighed(calibration)) if calibration else ())


def judged(
    calibration: Calibration | None, evidence: Evidence, share: float = UNCALIBRATED_SHARE
) -> Judgement:
    """Judge by the calibration, or else by the default rule, whose candidates hold `share`."""
    threshold = calibration.threshold if calibration else share
    return judge(predict(calibration, evidence), evidence, threshold, bool(calibration))


def fit(evidence: Evidence, names: Sequence[str], truth: Truth, coverage: float) -> Calibration:
    """The threshold comes from held-out predictions, since fitted ones flatter the model."""
    columns = features(evidence, names)
    if not truth.erring.any():  # outcomes cannot show how often the candidates hold the slip
        return Calibration(hazard.fit(columns, truth), coverage, coverage)
    erring = truth.erring | truth.errs_somewhere
    folds = hazard.deal_folds(truth.groups, erring, hazard.INNER_FOLDS, seed=0)
    threshold = hazard.conformal_threshold(hazard.held_out(columns, truth, folds), truth, coverage)
    return Calibration(hazard.fit(columns, truth), threshold, coverage)


def calibrate(traces: Sequence[Trace], signal: str, coverage: float) -> Calibration:
    if not 0 < coverage < 1:
        raise SlipfinderError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage}")
    truth, kind = Truth.of(traces).with_outcomes(traces), kind_of(traces)
    if (erring := truth.erring_problems) < hazard.LEAST_ERRING_GROUPS:
        raise SlipfinderError(
            f"a calibration needs errors in at least {hazard.LEAST_ERRING_GROUPS} different "
            f"problems, and these traces have them in {erring}"
        )
    has_labels = len(set(truth.groups[truth.erring])) >= hazard.LEAST_ERRING_GROUPS
    if not (has_labels or truth.clean.any()):
        raise SlipfinderError("a calibration needs traces that passed, as well as failed ones")
    if (clean := np.count_nonzero(truth.clean)) < _LEAST_CLEAN:
        message = (
            f"only {clean} of the traces are clean, so this calibration will call few traces "
            "clean; label a fair sample, with 'first_error': null for the clean ones"
        )
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    if meant(signal, traces) == "choices":
        signal = "choices"  # a stored "confidence" stands for `result` in text
    evidence = Evidence.of(traces, signal, columns_needed(feature_names(kind)))
    evidence, probes = fit_probes(evidence, truth, train=np.ones(len(traces), dtype=bool))
    if not (names := feature_names(kind, evidence.check_columns(), has_labels)):
        raise SlipfinderError(
            "outcomes alone need evidence for each step; give logprobs, a check, or step labels"
        )
    fitted = fit(evidence, names, truth, coverage)
    fitted = replace(fitted, checks=tuple(evidence.checks), probes=probes)
    if not truth.erring.any():
        message = "no trace has a 'first_error', so the candidates promise no coverage"
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    elif fitted.threshold == 1:
        message = f"too few erring traces for {coverage:.0%} coverage, so every step is a candidate"
        warnings.warn(message, SlipfinderWarning, stacklevel=3)
    models = tuple(sorted({trace.model for trace in traces} - {""}))
    longest = int(truth.depths.max())
    return replace(fitted, signal=signal, models=models, traces=len(traces), longest=longest)
