"""About ten headline figures a run, for DVC's diffs and tables."""

from collections.abc import Mapping
from typing import Any

from slipfinder._files import Json
from slipfinder._repair.names import Policy


def summary(runs: Mapping[str, Any]) -> Json:
    """It reads the metrics of any release."""
    return {name: _headline(metrics) for name, metrics in runs.items()}


def _headline(metrics: Any) -> Json:
    erring, repair = metrics["localization"]["all"], metrics["repair"]
    found = erring["first"]
    f1 = {name: each["f1"]["value"] for name, each in metrics["verdicts"].items()}
    figures = {
        "chains": metrics["chains"],
        "erring": erring["n"],
        "accuracy": metrics["final_accuracy"],
        "step_auroc": metrics["auroc"]["raw"],
        "baseline": found[erring["strongest_baseline"]],
        "detrended": found["detrended"],
        "dip": metrics["offset_residual"].get("0"),
        "first_slip": found["first-slip"],
        "calibrated": found.get("calibrated"),
        "checked": found.get("checked"),
        "f1": f1.get("first-slip") if metrics.get("has_confidence", True) else None,
        "f1_checked": f1.get("checked"),
        "repaired_accuracy": repair.get(Policy.leading(repair), {}).get("accuracy"),
    }
    own = (row for row in metrics.get("methods", ()) if row["source"] == "Your own")
    figures |= {row["method"]: row["first_slips"]["value"] for row in own}
    return {name: round(value, 4) for name, value in figures.items() if value is not None}
