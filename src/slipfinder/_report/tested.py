"""What the report shows of repair against the known answer."""

from slipfinder._evaluate.bootstrap import Estimate
from slipfinder._evaluate.metrics import Metrics
from slipfinder._report.tables import Table
from slipfinder._report.words import NONE, count, ranged

_STARTS = {
    "tested": "Where the localizer points",
    "tested-random": "A random step",
    "tested-restart": "The start",
    "tested-true": "The true slip (uses labels)",
}


def sentence(metrics: Metrics) -> str:
    found = metrics["tested"]
    opening = f"Each policy saw the known answers of {count(found['wrong'], 'wrong solution')}."
    cheaper = found["policies"].get("tested", {}).get("times_cheaper")
    if not cheaper or cheaper["low"] is None:
        return opening
    outcome = "fewer" if cheaper["low"] > 1 else "more" if cheaper["high"] < 1 else None
    if not outcome:
        return f"{opening} Neither the localizer nor a restart is shown to fix for fewer tokens."
    return f"{opening} With the localizer, a fix takes {outcome} written tokens than by restarts."


def table(metrics: Metrics) -> Table:
    rows = [
        [
            f"{name}: {_STARTS[name].lower()}",
            ranged(at["share_fixed"]),
            *(_tokens(at[f"{key}_per_fix"]) for key in ("written", "read", "checks")),
            ranged(at["times_cheaper"]) if "times_cheaper" in at else NONE,
            ranged(at["more_fixed"], "+") if "more_fixed" in at else NONE,
        ]
        for name, at in metrics["tested"]["policies"].items()
    ]
    costs = ["Written for each fix", "Read", "Spent on checks"]
    paired = ["Times fewer written than by restarts", "More fixed than by restarts"]
    return Table("Tokens for each fix", ["Redos start from", "Fixed", *costs, *paired], rows)


def _tokens(estimate: Estimate) -> str:
    if estimate["value"] is None:
        return NONE
    bounds = " ({low:,.0f} to {high:,.0f})" if estimate["high"] else ""
    return ("{value:,.0f}" + bounds).format(**estimate)
