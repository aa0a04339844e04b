"""All metrics of one run, and what each method picked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._evaluation.baselines import baseline_picks
from slipfinder._evaluation.bootstrap import Bootstrap, number
from slipfinder._evaluation.limits import allowed_mass, limits
from slipfinder._evaluation.localization import localization_metrics
from slipfinder._evaluation.null import label_free_scores, null_metrics
from slipfinder._evaluation.steps import step_metrics
from slipfinder._evaluation.truth import Truth
from slipfinder._evaluation.verdicts import verdict_metrics
from slipfinder._files import Json
from slipfinder._localize.calibration import evidence_for_fitting, fit_with_threshold, predict
from slipfinder._localize.evidence import Evidence, Flags, Indices, Matrix
from slipfinder._localize.hazard import LEAST_ERRING_GROUPS, deal_folds
from slipfinder._localize.scores import first_slip, suspects
from slipfinder._localize.verdict import Judgement, candidates, judge
from slipfinder._trace import Trace


@dataclass(frozen=True)
class Analysis:
    metrics: Json
    picks: dict[str, Indices]  # by localizer
    verdicts: dict[str, list[str]]


def analyse(
    traces: Sequence[Trace],
    residual: Matrix,
    *,
    signal: str,
    min_offset_steps: int,
    resamples: int,
    folds: int,
    coverage: float,
    seed: int,
) -> Analysis:
    evidence, truth = evidence_for_fitting(traces, signal), Truth.of(traces)
    confidence = evidence.confidence
    boot = Bootstrap(truth.groups, resamples, seed)
    fold_of = deal_folds(truth.groups, truth.erring, folds, seed)

    plain = judge(confidence, calibrated=False)
    judged = {"first-slip": (plain, candidates(plain, coverage))}
    picks = {name: suspects(s) for name, s in label_free_scores(confidence, residual).items()}
    if fitted := cross_validate(evidence, truth, fold_of, coverage):
        judged["calibrated"], picks["calibrated"] = fitted, fitted[0].suspects
    baselines = baseline_picks(traces, truth, fold_of)

    metrics = {
        "version": 1,
        **_counts(traces, truth),
        "signal": signal,
        "coverage": coverage,
        **limits(traces),
        **step_metrics(confidence, residual, truth, boot),
        **null_metrics(confidence, residual, truth, boot, min_offset_steps, seed),
        "localization": localization_metrics(picks, baselines, truth, boot),
        "verdicts": {name: verdict_metrics(*pair, truth, boot) for name, pair in judged.items()},
        "signals": {
            name: boot.mean(_first_slip_picks(traces, name) == truth.first, truth.erring)
            for name in _signals(traces)
        },
    }
    verdicts = {name: judgement.verdicts.tolist() for name, (judgement, _) in judged.items()}
    return Analysis(metrics, picks, verdicts)


def cross_validate(
    evidence: Evidence, truth: Truth, folds: Indices, coverage: float
) -> tuple[Judgement, Flags] | None:
    """Each fold is judged by a calibration, threshold included, that saw only the others."""
    if len(set(truth.groups[truth.erring])) < 2 * LEAST_ERRING_GROUPS:
        return None
    p_right, sets = np.full_like(evidence.confidence, np.nan), evidence.present
    for fold in np.unique(folds):
        test, train = folds == fold, folds != fold
        try:
            calibration = fit_with_threshold(
                evidence.rows(train), truth.first[train], truth.groups[train], coverage
            )
        except SlipfinderError:  # no step is right before a first slip
            return None
        p_right[test] = predict(calibration, evidence.rows(test))
        sets[test] = candidates(judge(p_right[test], calibrated=True), calibration.threshold)
    return judge(p_right, calibrated=True), sets


def _signals(traces: Sequence[Trace]) -> list[str]:
    """Those that every trace has. In text, `result` is another name for the confidence."""
    shared = set.intersection(*(set(trace.steps[0].signals) for trace in traces))
    return ["confidence", *sorted(shared - {"result"})]


def _first_slip_picks(traces: Sequence[Trace], signal: str) -> Indices:
    return suspects(first_slip(Evidence.of(traces, signal).confidence))


def _counts(traces: Sequence[Trace], truth: Truth) -> Json:
    answers = [t.label.answer_correct for t in traces if t.label]
    mass = allowed_mass(traces)
    return {
        "models": sorted({trace.model for trace in traces} - {""}),
        "chains": len(traces),
        "prompts": len({trace.problem or trace.id for trace in traces}),
        "problems": int(truth.groups.max()) + 1,
        "steps": int(truth.depths.sum()),
        "clean_chains": int(np.count_nonzero(~truth.erring)),
        "final_accuracy": None if None in answers else number(answers.count(True) / len(answers)),
        "allowed_mass": mass and number(mass),
    }
