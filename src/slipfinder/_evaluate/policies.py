"""What each repair policy gains and costs, and the study's oracle beside them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, number
from slipfinder._files import Json
from slipfinder._localize.rows import Flags, Indices, Values
from slipfinder._localize.truth import Truth
from slipfinder._repair.names import Policy


@dataclass(frozen=True)
class Trial:
    """One policy on every chain."""

    correct: Flags
    checked: Indices
    redone: Indices
    tokens: Mapping[str, Indices]  # by the model's role
    uses_labels: bool = False

    def cost(self, weights: Mapping[str, float]) -> float:
        return sum(weights[role] * float(tokens.mean()) for role, tokens in self.tokens.items())


def oracle_trial(first_pass: Trial, suspects: Indices, truth: Truth) -> Trial:
    """The study's: a perfect solver, free of charge, from the suspect of each wrong answer."""
    wrong = ~first_pass.correct
    correct = ~wrong | (suspects <= truth.first)
    redone = np.where(wrong, truth.depths - suspects + 1, 0)
    return Trial(correct, wrong.astype(np.int64), redone, first_pass.tokens, uses_labels=True)


def repair_metrics(
    trials: Mapping[str, Trial], weights: Mapping[str, float], truth: Truth, boot: Bootstrap
) -> Json:
    """`weights` prices each model's tokens in tokens of the first."""
    before = trials["none"].correct
    votes = [t for name, t in trials.items() if name != "oracle" and Policy.parse(name).is_vote]
    metrics = {}
    for name, trial in trials.items():
        accuracy, gain = boot.mean(trial.correct), boot.mean(1.0 * trial.correct - before)
        voting = voting_at(trial.cost(weights), [trials["none"], *votes], weights)
        metrics[name] = {
            "accuracy": accuracy["value"],
            "accuracy_low": accuracy["low"],
            "accuracy_high": accuracy["high"],
            "gain": gain["value"],
            "gain_low": gain["low"],
            "gain_high": gain["high"],
            "fixed": int((trial.correct & ~before).sum()),
            "broken": int((before & ~trial.correct).sum()),
            "share_of_steps_checked": number(trial.checked.sum() / truth.depths.sum()),
            "steps_redone": number(trial.redone.mean()),
            "tokens": number(sum(tokens.mean() for tokens in trial.tokens.values())),
            "tokens_by_model": {role: number(t.mean()) for role, t in trial.tokens.items()},
            "cost": number(trial.cost(weights)),
            "over_voting": None if voting is None else boot.mean(trial.correct - voting),
            "uses_labels": trial.uses_labels,
        }
    return metrics


def voting_at(cost: float, budgets: list[Trial], weights: Mapping[str, float]) -> Values | None:
    """Each chain's expected score under the best mix of two budgets that costs this much."""
    mixes = []
    for cheap, dear in product(budgets, repeat=2):
        low, high = cheap.cost(weights), dear.cost(weights)
        if low <= cost <= high and low < high:
            share = (cost - low) / (high - low)
            mixes.append((1 - share) * cheap.correct + share * dear.correct)
    return max(mixes, key=lambda mix: float(mix.mean()), default=None)


def at_equal_tokens(trials: Mapping[str, Trial], boot: Bootstrap) -> Json | None:
    """Each kind of policy at the most tokens that all of them reach.

    A kind that spent more is mixed down: it runs on a random share of the questions, or with
    fewer voters on some.
    """
    weights, none, kinds = {"model": 1.0}, trials["none"], defaultdict(list)
    for name, trial in trials.items():
        if name != "restart" and trial.cost(weights) > none.cost(weights):
            kinds[Policy.parse(name).kind].append(trial)
    if len(kinds) < 2:
        return None
    tokens = min(max(trial.cost(weights) for trial in kind) for kind in kinds.values())
    mixes: dict[str, Any] = {
        kind: voting_at(tokens, [none, *own], weights) for kind, own in kinds.items()
    }
    policies = {
        kind: {
            "accuracy": boot.mean(mix),
            "gain": boot.mean(mix - none.correct),
            **{
                f"over_{other}": boot.mean(mix - mixes[other]) if other in mixes else None
                for other in ("vote", "restart")
            },
        }
        for kind, mix in mixes.items()
    }
    return {
        "tokens": number(tokens),
        "first_pass": number(none.cost(weights)),
        "policies": policies,
    }


RECORDED = "Its traces were recorded, so there is no task to go on with."


def _redo(picks: Indices, truth: Truth, among: Flags) -> Json:
    if not among.any():
        return dict.fromkeys(("fixed", "steps", "restart_steps"))
    return {
        "fixed": number((picks <= truth.first)[among].mean()),
        "steps": number((truth.depths - picks + 1)[among].mean()),
        "restart_steps": number(truth.depths[among].mean()),
    }


def oracle_repair(picks: Mapping[str, Indices], truth: Truth) -> Json:
    """The published figures, which are `detrended` on single-slip chains; then every case."""
    subsets = truth.subsets()
    every = {
        subset: {name: _redo(pick, truth, among) for name, pick in picks.items()}
        for subset, among in subsets.items()
    }
    return _redo(picks["detrended"], truth, subsets["single"]) | every
