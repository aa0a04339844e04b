"""All metrics of one run, and what each method picked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from slipfinder._errors import SlipfinderError
from slipfinder._evaluate import named_methods as named
from slipfinder._evaluate.answers import answer_metrics, graded_examples
from slipfinder._evaluate.baselines import baseline_picks
from slipfinder._evaluate.bootstrap import Bootstrap, number
from slipfinder._evaluate.checks import check_metrics
from slipfinder._evaluate.crossval import CrossValidation
from slipfinder._evaluate.limits import allowed_mass, limits
from slipfinder._evaluate.localization import agent_metrics, localization_metrics
from slipfinder._evaluate.method_table import method_table
from slipfinder._evaluate.metrics import Counts, LocalizationMetrics
from slipfinder._evaluate.null import null_metrics
from slipfinder._evaluate.settings import Analysis, TableSettings
from slipfinder._evaluate.steps import step_metrics
from slipfinder._evaluate.verdicts import verdict_metrics
from slipfinder._localize.calibration import Calibration, weighed
from slipfinder._localize.calibration import judged as judge_by
from slipfinder._localize.evidence import Evidence, shared_signals
from slipfinder._localize.features import columns_needed
from slipfinder._localize.formulas import Trend, first_slip
from slipfinder._localize.hazard import LEAST_ERRING_GROUPS, deal_folds
from slipfinder._localize.own import LOCALIZERS, own_scores
from slipfinder._localize.rows import Indices, Values
from slipfinder._localize.token_methods import SIGNALS, with_own_signal
from slipfinder._localize.truth import Truth, as_labelled
from slipfinder._localize.verdict import Judgement
from slipfinder._settings import Plugin
from slipfinder._trace.trace import Kind, Trace, kind_of

_IN_THE_TABLE = ("first-slip", "unfitted", "calibrated", "checked")


@dataclass(frozen=True)
class Analysed:
    metrics: LocalizationMetrics
    picks: dict[str, Indices]  # by localizer
    verdicts: dict[str, list[str]]
    folds: Indices
    calibrations: dict[int, Calibration]  # by the fold that each has not seen


def analyse(
    traces: Sequence[Trace],
    trend: Trend,
    settings: Analysis,
    saved: Calibration | None = None,
    asked: TableSettings | None = None,
) -> Analysed:
    """A `saved` calibration is tested as it is, in place of ones fitted fold by fold."""
    asked = asked or TableSettings()
    traces = with_own_signal(list(map(as_labelled, traces)), settings.signal)
    signals, truth, kind = shared_signals(traces), Truth.of(traces), kind_of(traces)
    needed = columns_needed(weighed(saved)) if saved else []
    evidence = Evidence.of(traces, settings.signal, dict.fromkeys([*signals, *needed]))
    coverage = saved.coverage if saved else settings.coverage
    rows, confidence = evidence.rows, evidence.confidence
    boot = Bootstrap(truth.groups, settings.resamples, settings.seed)
    folds = deal_folds(truth.groups, truth.erring, settings.folds, settings.seed)

    judged = {"first-slip": judge_by(None, replace(evidence, checks={}), coverage)}
    if saved:
        name = "checked" if saved.checks else "calibrated"
        validation, fitted = None, {name: judge_by(saved, evidence)}
    else:
        validation, fitted = _validated(evidence, kind, truth, folds, coverage)
    # As in `locate`, `checked` is the default rule for as long as nothing is fitted.
    label_free = "unfitted" if "checked" in fitted else "checked"
    if evidence.checks:
        fitted[label_free] = judge_by(None, evidence, coverage)
    judged |= fitted
    by_signal = Evidence.of(traces, "confidence", ["confidence", *signals]).columns

    # Every figure below takes its picks from these methods.
    study = list(named.of_the_study(confidence, trend.residuals))
    ours = {
        name: _rule(name, judgement, evidence, label_free) for name, judgement in judged.items()
    }
    of_tokens = list(named.of_tokens(traces, {name: SIGNALS.find(name) for name in asked.signals}))
    scores = {each.name: each.scores for each in of_tokens if each.scores is not None}
    shown = replace(evidence, columns={**scores, **evidence.columns})
    users = [
        named.Method(own.name, rows.best(_own_scores(own, shown, trend)), source="Your own")
        for own in settings.localizers
    ]
    first, *others = ours.values()
    picks = {each.name: each.suspects(rows) for each in (first, *study[::-1], *others, *users)}
    baselines, own_names = baseline_picks(traces, truth, folds), [each.name for each in users]

    methods = [
        *named.of_baselines(baselines),
        *named.for_the_table(study, settings.signal, by_signal["confidence"]),
        *(each for each in of_tokens if each.name != settings.signal),
        *named.of_checks(evidence, validation),
        *users,
        *(ours[name] for name in _IN_THE_TABLE if name in ours),
        *named.of_outcomes(evidence, kind, truth.without_labels().with_outcomes(traces), folds),
    ]
    if np.isnan(confidence).all():
        methods = [method for method in methods if method.name != "first-slip"]
    own_signals = [method for method in methods if method.name in asked.signals]
    if validation and own_signals:
        fused, cost = named.fused_with(validation, own_signals), ours.get("checked", first).tokens
        methods.append(named.of_a_rule("checked, with your signals", fused, True, cost))
    localization = localization_metrics(picks, baselines, truth, boot, own_names)
    found, guess = localization["all"]["intervals"], localization["all"]["strongest_baseline"]
    values = np.array([str(trace.columns.get(asked.by or "", "")) for trace in traces])
    parts = {str(value): values == value for value in np.unique(values) if value}

    right = np.array([trace.label and trace.label.answer_correct for trace in traces], float)
    metrics: LocalizationMetrics = {
        "version": 1,
        **_counts(traces, truth),
        "kind": "plain" if kind == "unscored" else kind,
        "label_free": label_free if evidence.checks else "first-slip",
        "has_confidence": bool(np.isfinite(confidence).any()),
        "check_names": list(evidence.checks),
        "saw_answer": sum(trace.saw_answer for trace in traces),
        "dataset": traces[0].dataset or None,
        "accuracy": boot.mean(right, ~np.isnan(right)),
        "signal": settings.signal,
        "coverage": coverage,
        **limits(traces),
        **step_metrics(confidence, trend, truth, boot),
        **null_metrics(confidence, trend, truth, boot, settings.min_offset_steps, settings.seed),
        "localization": localization,
        "verdicts": {
            name: verdict_metrics(each, truth, boot)
            for name, each in judged.items()
            if truth.known.any()
        },
        "signals": {
            name: found["first-slip"]
            if name == settings.signal
            else boot.mean(rows.best(first_slip(rows, values)) == truth.first, truth.erring)
            for name, values in by_signal.items()
        },
        "agents": agent_metrics(traces, picks | baselines, boot),
        "checks": None,
        "silent_checks": [name for name, found in evidence.checks.items() if found.is_silent],
        "methods": method_table(methods, found, guess, truth, folds, boot, parts)
        if truth.erring.any()
        else [],
        "methods_by": asked.by,
        "answers": answer_metrics(traces, judged, boot),
        "calibration": {"traces": saved.traces, "models": [*saved.models]} if saved else None,
    }
    if validation and evidence.checks:
        metrics["checks"] = check_metrics(
            validation, by_signal["confidence"], found["unfitted"], boot, settings.seed
        )
    verdicts = {name: judgement.verdicts.tolist() for name, judgement in judged.items()}
    return Analysed(
        metrics, picks, verdicts, folds, validation.calibrations() if validation else {}
    )


def _rule(name: str, judgement: Judgement, evidence: Evidence, label_free: str) -> named.Method:
    """One of our own rules, with what its checks cost. With no labels, a probe says nothing."""
    is_fitted, checks = name not in ("first-slip", label_free), evidence.checks
    used = [check for check in checks if is_fitted or not checks[check].has_states.any()]
    cost = named.tokens_of(evidence, used) if name in ("unfitted", "checked") else None
    return named.of_a_rule(name, judgement, is_fitted, cost)


def _own_scores(own: Plugin, evidence: Evidence, trend: Trend) -> Values:
    return own_scores(own.name, LOCALIZERS.make(own.model_dump()), evidence, trend.residuals)


def _validated(
    evidence: Evidence, kind: Kind, truth: Truth, folds: Indices, coverage: float
) -> tuple[CrossValidation | None, dict[str, Judgement]]:
    """Cross-validate a calibration by problem. Return None if too few traces err."""
    if truth.erring_problems >= 2 * LEAST_ERRING_GROUPS:
        with suppress(SlipfinderError):  # no step is right before a first slip
            validation = CrossValidation(evidence, kind, truth, folds, coverage)
            judged = {"calibrated": validation.judged()}
            if evidence.checks:
                judged["checked"] = validation.judged(evidence.checks)
            return validation, judged
    return None, {}


def _counts(traces: Sequence[Trace], truth: Truth) -> Counts:
    answers = [t.label.answer_correct for t in traces if t.label]
    mass = allowed_mass(traces)
    return {
        "models": sorted({trace.model for trace in traces} - {""}),
        "chains": len(traces),
        "prompts": len({trace.problem or trace.id for trace in traces}),
        "problems": int(truth.groups.max()) + 1,
        "steps": int(truth.depths.sum()),
        "clean_chains": int(np.count_nonzero(truth.clean)),
        "final_accuracy": None if None in answers else number(answers.count(True) / len(answers)),
        "allowed_mass": mass and number(mass),
        "unlabelled": int(np.count_nonzero(~truth.known)),
        "cut_off": sum(trace.cut_off for trace in traces),
        "unlabelled_cut_off": sum(trace.cut_off for trace in compress(traces, ~truth.known)),
        "ungraded": sum(trace.label.is_ungraded for trace in traces if trace.label),
        "graded_examples": graded_examples(traces),
        "recovered_counted": sum(map(_counts_a_recovered_error, traces)),
        "labels_are_estimates": any(trace.label and trace.label.is_estimate for trace in traces),
    }


def _counts_a_recovered_error(trace: Trace) -> bool:
    has_one = any(found.recovered for step in trace.steps for found in step.checks.values())
    return has_one and trace.label is not None and not trace.label.is_decisive
