"""What each check adds, and what a share of the checks would buy."""

from collections.abc import Collection

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, Estimate, number
from slipfinder._evaluate.crossval import CrossValidation
from slipfinder._evaluate.metrics import CheckMetrics, Spent
from slipfinder._localize.rows import Flags, Values

_SHARES = (0.1, 0.25, 0.5)  # of all steps


def check_metrics(
    validation: CrossValidation, confidence: Values, unfitted: Estimate, boot: Bootstrap, seed: int
) -> CheckMetrics:
    """`confidence` picks the steps to check, whichever signal is analysed."""
    evidence, truth = validation.evidence, validation.truth
    names, present = list(evidence.checks), np.ones(len(confidence), bool)
    checked = np.array([~np.isnan(each.tokens) for each in evidence.checks.values()])

    def hits(checks: Collection[str], steps: Flags | None = None) -> Values:
        return np.asarray(1.0 * (validation.judged(checks, steps).suspects == truth.first))

    def spent(checks: Collection[str], steps: Flags) -> Spent:
        tokens = np.array([evidence.checks[name].only(steps).tokens for name in checks])
        return {
            "share_of_steps": number((~np.isnan(tokens)).any(axis=0).sum() / present.sum()),
            "tokens": number(np.nansum(tokens) / len(truth.first)),
            "found": boot.mean(hits(checks, steps), truth.erring),
        }

    metrics: CheckMetrics = {
        "unfitted": unfitted,
        "each": {name: spent([name], present) for name in names},
        "adds": {},
        "least_sure": {},
        "at_random": {},
        "below": {},
        "all": spent(names, present),
    }
    with_all = hits(names)
    for name in names:
        others = [other for other in names if other != name]
        metrics["adds"][name] = boot.difference(with_all, hits(others), truth.erring)
    chance = np.random.default_rng(seed).random(present.shape)
    for share in _SHARES:
        if np.isfinite(confidence).all() and share * present.sum() < checked.any(axis=0).sum():
            key, below = f"{share:.0%}"[:-1], np.nanquantile(confidence, share)
            metrics["below"][key] = number(below)
            metrics["least_sure"][key] = spent(names, confidence < below)
            if checked.all():  # else some of the drawn steps' findings are unknown
                drawn = chance < np.quantile(chance, share)
                metrics["at_random"][key] = spent(names, drawn)
    return metrics
