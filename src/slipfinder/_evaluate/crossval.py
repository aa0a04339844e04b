"""Judge each fold by a calibration, threshold and probes included, that saw only the others."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

import numpy as np

from slipfinder._localize.calibration import Calibration, fit, predict
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.features import feature_names
from slipfinder._localize.probes import fit_probes
from slipfinder._localize.rows import Flags, Indices, Values
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import Judgement, judge
from slipfinder._trace.trace import Kind


class CrossValidation:
    def __init__(
        self, evidence: Evidence, kind: Kind, truth: Truth, folds: Indices, coverage: float
    ) -> None:
        self.evidence, self.kind, self.truth = evidence, kind, truth
        self.folds, self.coverage = folds, coverage
        # Probes are slow to fit, so every variant shares them.
        self._probed = {
            f: fit_probes(evidence, truth, folds != f) for f in np.unique(folds).tolist()
        }
        self._on_every_step = cache(self._fit)

    def judged(self, checks: Collection[str] = (), steps: Flags | None = None) -> Judgement:
        """The held-out judgement, as if only these checks had run, and only on these steps."""
        p_right = np.full_like(self.evidence.confidence, np.nan)
        thresholds = np.zeros_like(p_right)
        for fold in self._probed:
            evidence, calibration = self._fitted(fold, checks, steps)
            test = self.folds == fold
            p_right[test[evidence.rows.trace]] = predict(calibration, evidence.part(test))
            thresholds[test[evidence.rows.trace]] = calibration.threshold
        return judge(p_right, self.evidence, thresholds, calibrated=True)

    def held_out_numbers(self, check: str) -> Values:
        """A check's number for each step. A probe's comes from a fit on the other folds."""
        numbers = np.full_like(self.evidence.confidence, np.nan)
        for fold, (evidence, _) in self._probed.items():
            test = (self.folds == fold)[evidence.rows.trace]
            numbers[test] = evidence.checks[check].best[test]
        return numbers

    def calibrations(self) -> dict[int, Calibration]:
        """The calibrations with all the checks, each under the fold that it has not seen."""
        checks = tuple(self.evidence.checks)
        return {
            fold: replace(self._fitted(fold, checks)[1], checks=checks, probes=probes)
            for fold, (_, probes) in self._probed.items()
        }

    def _fitted(
        self, fold: int, checks: Collection[str], steps: Flags | None = None
    ) -> tuple[Evidence, Calibration]:
        if steps is None:
            return self._on_every_step(fold, tuple(checks))
        return self._fit(fold, checks, steps)

    def _fit(
        self, fold: int, checks: Collection[str], steps: Flags | None = None
    ) -> tuple[Evidence, Calibration]:
        evidence, train = self._probed[fold][0], self.folds != fold
        steps = np.ones(len(evidence.confidence), bool) if steps is None else steps
        evidence = replace(evidence, checks={n: evidence.checks[n].only(steps) for n in checks})
        names = feature_names(self.kind, evidence.check_columns())
        return evidence, fit(evidence.part(train), names, self.truth.part(train), self.coverage)
