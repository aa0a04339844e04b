"""The methods that a run's data allows, each under the name that its paper gave it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slipfinder._evaluate.crossval import CrossValidation
from slipfinder._localize import hazard, token_methods
from slipfinder._localize.evidence import Checked, Evidence
from slipfinder._localize.features import feature_names, features
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.rows import Indices, Rows, Values
from slipfinder._localize.token_methods import Signal, scored_tokens, step_scores
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import Judgement
from slipfinder._trace.trace import Kind, Trace, Whole

_TOP_FEW = "Approximated from the top few logprobs"
_OF_TOKENS: dict[str, tuple[Signal, str]] = {
    "mean probability": (token_methods.mean_probability, "Malinin and Gales, 2021"),
    "lowest probability": (token_methods.lowest_probability, "Manakul et al., 2023"),
    "entropy": (token_methods.entropy, "Fomicheva et al., 2020"),
    "margin": (token_methods.margin, "Wang and Zhou, 2024"),
    "self-certainty": (token_methods.self_certainty, "Kang et al., 2025"),
    "DeepConf": (token_methods.group_confidence, "Fu et al., 2025"),
}
# The field of a token's `whole` that makes a method exact, and its sign.
_EXACT = {
    "entropy": ("entropy", -1),
    "self-certainty": ("self_certainty", 1),
    "DeepConf": ("top_logprob", -1),
}
_OF_CHECKS = {
    "judge": ("P(True)", "Kadavath et al., 2022"),
    "again": ("agreement among samples", "Wang et al., 2023"),
    "semantic_entropy": ("semantic entropy", "Farquhar et al., 2024"),
    "probe": ("probe", "Azaria and Mitchell, 2023"),
    "verifier": ("reward model", "Lightman et al., 2024"),
    "critic": ("critic", "Zheng et al., 2024"),
}
_ONLY_OBJECT = ("arithmetic", "facts")  # their 0.5 is no score, but says that nothing was found
STUDY = "Florenzano, Small Model Experimentation"


class Method(NamedTuple):
    name: str
    picks: Indices | None = None  # by default, the step with the lowest score
    scores: Values | None = None  # of each step, rising with trust
    is_fitted: bool = False  # on the labels of other problems
    tokens: Values | None = None  # that each trace costs, beyond its own
    source: str = ""
    note: str = ""
    needs_only_outcomes: bool = False  # to be fitted

    def suspects(self, rows: Rows) -> Indices:
        return rows.best(-filled(np.asarray(self.scores))) if self.picks is None else self.picks


def filled(scores: Values) -> Values:
    """A step with no score is one that the method has nothing against."""
    return np.where(np.isnan(scores), np.inf, scores)


def of_the_study(confidence: Values, residuals: Values) -> Iterator[Method]:
    yield Method("raw", scores=confidence, source=STUDY)
    yield Method("detrended", scores=residuals, source=STUDY)


def for_the_table(study: Sequence[Method], signal: str, confidence: Values) -> list[Method]:
    """With a user's signal, the study's rules are no longer those that were published."""
    if ":" not in signal:
        return list(study)
    raw, detrended = study
    return [
        raw._replace(name="confidence", scores=confidence),
        raw._replace(name=signal, source="Your own"),
        detrended._replace(source="slipfinder"),
    ]


def of_baselines(picks: Mapping[str, Indices]) -> Iterator[Method]:
    return (Method(name, own, is_fitted=name.endswith("prior")) for name, own in picks.items())


def _has(whole: Whole, field: str) -> bool:
    """A shard with no self-certainty is an older one, whose figures stay as they were."""
    return None not in (whole.self_certainty, getattr(whole, field))


def of_tokens(traces: Sequence[Trace], own: Mapping[str, Signal]) -> Iterator[Method]:
    steps = [scored_tokens(step) for trace in traces for step in trace.steps]
    has_alternatives = any(token.alternatives for tokens in steps for token in tokens)
    wholes = [token.whole for tokens in steps for token in tokens]
    for name, (signal, source) in _OF_TOKENS.items():
        note = _TOP_FEW if name in _EXACT else ""
        if note and all(_has(whole, _EXACT[name][0]) for whole in wholes):
            signal, note = token_methods.exactly(*_EXACT[name]), ""
        if any(steps) and (has_alternatives or name.endswith("probability")):
            yield Method(name, scores=step_scores(name, signal, steps), source=source, note=note)
    for name, signal in own.items():
        yield Method(name, scores=step_scores(name, signal, steps), source="Your own")


def tokens_of(evidence: Evidence, checks: Sequence[str]) -> Values:
    each = [np.nan_to_num(evidence.checks[name].tokens) for name in checks]
    return evidence.rows.sum(sum(each, np.zeros(len(evidence.confidence))))


def of_checks(evidence: Evidence, validation: CrossValidation | None) -> Iterator[Method]:
    for check, found in evidence.checks.items():
        name, source = _OF_CHECKS.get(check, (check, ""))
        is_fitted = bool(found.has_states.any())
        scores = found.best if check in _ONLY_OBJECT else found.highest
        if validation and is_fitted:
            scores = validation.held_out_numbers(check)
        yield Method(name, None, scores, is_fitted, tokens_of(evidence, [check]), source)


def of_a_rule(
    name: str, judgement: Judgement, is_fitted: bool, tokens: Values | None = None
) -> Method:
    return Method(name, judgement.suspects, judgement.p_right, is_fitted, tokens, "slipfinder")


def of_outcomes(
    evidence: Evidence, kind: Kind, outcomes: Truth, folds: Indices
) -> Iterator[Method]:
    """Confidence, calibrated on which traces passed. It needs enough of both kinds."""
    problems = (
        len(set(outcomes.groups[each])) for each in (outcomes.clean, outcomes.errs_somewhere)
    )
    if min(problems) >= 2 * hazard.LEAST_ERRING_GROUPS and not np.isnan(evidence.confidence).all():
        columns = features(evidence, feature_names(kind, has_labels=False))
        p_right = hazard.held_out(columns, outcomes, folds)
        picks = evidence.rows.best(first_slip(evidence.rows, p_right))
        yield Method("calibrated on outcomes", picks, p_right, True, None, "slipfinder", "", True)


def fused_with(validation: CrossValidation, signals: Sequence[Method]) -> Judgement:
    """The calibrated fusion, with the user's signals as further evidence, each by its ranks."""
    evidence, checks = validation.evidence, dict(validation.evidence.checks)
    for method in signals:
        scores = np.asarray(method.scores)
        known = np.sort(scores[~np.isnan(scores)])
        below = (np.searchsorted(known, scores) + np.searchsorted(known, scores, "right")) / 2
        ranks = np.where(np.isnan(scores), np.nan, below / max(len(known), 1))
        nothing = np.zeros(len(scores))
        checks[method.name] = Checked(
            {"rank": ranks}, nothing, np.full(len(scores), None), nothing > 0
        )
    settings = validation.kind, validation.truth, validation.folds, validation.coverage
    return CrossValidation(replace(evidence, checks=checks), *settings).judged(checks)
