"""How often each method finds the first slip, or the agent to blame."""

from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap, above_zero
from slipfinder._evaluate.metrics import Estimates, Subset
from slipfinder._localize.rows import Indices
from slipfinder._localize.truth import Truth
from slipfinder._trace.trace import Trace

Picks = Mapping[str, Indices]
LEAST_PROBLEMS = 10  # with errors; a bootstrap over fewer is too narrow to claim anything


def localization_metrics(
    localizers: Picks, baselines: Picks, truth: Truth, boot: Bootstrap, own: Sequence[str] = ()
) -> dict[str, Subset]:
    """`own` names the user's localizers."""
    picks, rows = {**localizers, **baselines}, truth.rows
    first = {name: 1.0 * (pick == truth.first) for name, pick in picks.items()}
    first["uniform"] = 1 / truth.depths
    anywhere = {name: rows.at(truth.slips, pick) for name, pick in picks.items()}
    anywhere["uniform"] = rows.sum(truth.slips == 1) / truth.depths

    metrics: dict[str, Subset] = {}
    for subset, among in truth.subsets().items():
        found = {name: boot.mean(hits, among) for name, hits in first.items()}
        strongest = max([*baselines, "uniform"], key=lambda name: found[name]["value"] or 0)
        gains = {name: boot.difference(first[name], first[strongest], among) for name in localizers}
        problems = len(set(truth.groups[among]))
        known = among & truth.judged_throughout
        metrics[subset] = {
            "n": int(among.sum()),
            "problems": problems,
            "first": {name: estimate["value"] for name, estimate in found.items()},
            "any": {name: boot.mean(hits, known)["value"] for name, hits in anywhere.items()},
            "intervals": found,
            "strongest_baseline": strongest,
            "gain": gains,
            "beats_baseline": {
                name: problems >= LEAST_PROBLEMS and above_zero(gain)
                for name, gain in gains.items()
            },
        }
        if "calibrated" in localizers:
            paired = boot.difference(first["calibrated"], first["first-slip"], among)
            metrics[subset]["calibrated_over_first_slip"] = paired
        if {"checked", "calibrated"} <= localizers.keys():
            paired = boot.difference(first["checked"], first["calibrated"], among)
            metrics[subset]["checked_over_calibrated"] = paired
        if own:
            built_in = (name for name in localizers if name not in own)
            best = max(built_in, key=lambda name: found[name]["value"] or 0)
            metrics[subset]["strongest_built_in"] = best
            gains = {name: boot.difference(first[name], first[best], among) for name in own}
            metrics[subset]["own_over_built_in"] = gains
    return metrics


def agent_metrics(traces: Sequence[Trace], picks: Picks, boot: Bootstrap) -> Estimates:
    """On erring runs with several agents; empty if there are none."""
    blamed = list(map(_blamed, traces))
    if not (among := np.array(list(map(bool, blamed)))).any():
        return {}
    is_blamed = [
        np.array([step.agent == agent for step in trace.steps])
        for trace, agent in zip(traces, blamed, strict=True)
    ]
    hits = {
        name: [own[step - 1] for own, step in zip(is_blamed, steps, strict=True)]
        for name, steps in picks.items()
    }
    hits["uniform"] = [own.mean() for own in is_blamed]
    return {name: boot.mean(np.array(found, float), among) for name, found in hits.items()}


def _blamed(trace: Trace) -> str:
    if not (trace.label and (first := trace.label.first_error)):
        return ""
    speaker = trace.steps[first - 1].agent
    return speaker and (trace.label.agent or speaker)
