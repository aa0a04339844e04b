"""How far verdicts, candidate sets and probabilities can be trusted, on clean chains too."""

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, Estimate, number
from slipfinder._files import Json
from slipfinder._localize.rows import Flags, Indices, Values
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import LIKELY, Judgement

_BINS = 10
_LONGEST_APART = 12  # longer chains share a row


def verdict_metrics(judgement: Judgement, truth: Truth, boot: Bootstrap) -> Json:
    erring, clean, sets = truth.erring, truth.clean, judgement.candidates
    says = {verdict: judgement.verdicts == verdict for verdict in ("clean", "slip", "unclear")}
    hit = judgement.suspects == truth.first
    right = np.where(erring, says["slip"] & hit, says["clean"])
    lengths = np.minimum(truth.depths, _LONGEST_APART)
    return {
        "answered": boot.mean(~says["unclear"]),
        "called_clean": boot.mean(says["clean"], truth.known),
        "clean_is_right": boot.mean(clean, says["clean"] & truth.known),
        "called_slip": boot.mean(says["slip"], truth.known),
        "slip_has_an_error": boot.mean(erring, says["slip"] & truth.known),
        "right_when_answered": boot.mean(right, ~says["unclear"] & truth.known),
        "right_on_erring": boot.mean(right, erring),
        "right_on_clean": boot.mean(right, clean),
        "missed": boot.mean(says["clean"], erring),
        "false_alarms": boot.mean(says["slip"], clean),
        "f1": f1_estimate(right, truth, boot),
        "f1_always_answering": f1_estimate(
            np.where(erring, ~says["clean"] & hit, right), truth, boot
        ),
        "set_coverage": boot.mean(truth.rows.at(sets, truth.first), erring),
        "set_size": boot.mean(truth.rows.sum(sets), erring),
        "by_length": {
            f"{length}{'+' if length == _LONGEST_APART else ''}": {
                "clean_chains": int(among.sum()),
                "false_alarms": boot.mean(says["slip"], among),
                "unclear": number(says["unclear"][among].mean()),
                "flagged_by_product": number((judgement.p_clean[among] < LIKELY).mean()),
            }
            for length in np.unique(lengths[clean])
            if (among := clean & (lengths == length)).any()
        },
        "brier": boot.mean((judgement.p_clean - clean) ** 2, truth.known),
        "calibration_error": _calibration_error(judgement.p_clean, truth, boot),
        "risk_coverage_area": _risk_coverage_area(judgement, truth),
        "selective": _selective(judgement, truth, boot),
        "reliability": _reliability(judgement, truth, boot),
    }


def f1_estimate(right: Flags, truth: Truth, boot: Bootstrap) -> Estimate:
    """ProcessBench's: the harmonic mean of accuracy on erring and on clean traces."""
    erring, clean = boot.ratios(right, truth.erring), boot.ratios(right, truth.clean)
    found = boot.estimate(harmonic(erring, clean), truth.erring)
    if found["high"] == 0:  # resampling no hits shows no doubt, however few the problems
        highs = (boot.mean(right, among)["high"] or 1 for among in (truth.erring, truth.clean))
        found["high"] = number(harmonic(*map(np.array, highs)))
    return found


def harmonic(one: Values, other: Values) -> Values:
    return 2 * one * other / np.maximum(one + other, 1e-12)


def _calibration_error(p_clean: Values, truth: Truth, boot: Bootstrap) -> Estimate:
    """The mean gap between `p_clean` and the share of clean traces, in ten bins of equal width."""
    bins, gaps = np.minimum(np.floor(p_clean * _BINS), _BINS - 1), p_clean - truth.clean
    each = (np.abs(boot.totals(np.where(truth.known & (bins == n), gaps, 0))) for n in range(_BINS))
    with np.errstate(invalid="ignore"):
        return boot.estimate(sum(each, np.zeros(1)) / boot.totals(truth.known), truth.known)


def _answers(judgement: Judgement, truth: Truth) -> tuple[Indices, Values]:
    """Each trace's likeliest answer, which is a step or 0 for clean, and its chance."""
    best = truth.rows.max(judgement.p_first_slip)
    answer = np.where(judgement.p_clean >= best, 0, judgement.suspects)
    return answer, np.maximum(judgement.p_clean, best)


def _risk_coverage_area(judgement: Judgement, truth: Truth) -> Estimate:
    """The share of wrong answers among the surest so many, averaged over how many."""
    answer, sureness = (each[truth.known] for each in _answers(judgement, truth))
    _, rank, sizes = np.unique(-sureness, return_inverse=True, return_counts=True)
    wrong = np.bincount(rank, answer != truth.first[truth.known])
    area = (np.cumsum(wrong) / np.cumsum(sizes)) @ sizes / sizes.sum()
    return {"value": number(area), "low": None, "high": None}


def _selective(judgement: Judgement, truth: Truth, boot: Bootstrap) -> Json:
    """Accuracy of the likeliest answer (a step, or clean), if only the surest chains get one."""
    answer, sureness = _answers(judgement, truth)
    curve = {}
    for tenths in range(1, _BINS + 1):
        among = truth.known & (sureness >= np.quantile(sureness[truth.known], 1 - tenths / _BINS))
        accuracy = boot.mean(answer == truth.first, among)
        curve[str(tenths * 10)] = {"answered": number(among[truth.known].mean()), **accuracy}
    return curve


def _reliability(judgement: Judgement, truth: Truth, boot: Bootstrap) -> Json:
    """Steps in bins of their stated chance of being the first slip, and how often they were."""
    stated, rows = judgement.p_first_slip, truth.rows
    bins = np.minimum(np.floor(stated * _BINS), _BINS - 1)
    table = {}
    for index in range(_BINS):
        if (inside := (bins == index) & truth.known[rows.trace]).any():
            counts = rows.sum(inside)
            rate = boot.ratios(rows.sum(inside & truth.is_first), counts)
            about = {"steps": int(counts.sum()), "stated": number(stated[inside].mean())}
            table[str(index * 10)] = {**about, **boot.estimate(rate, counts > 0)}
    return table
