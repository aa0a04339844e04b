"""The runs side by side: a row each, with a pool of seeds in the place of its seeds."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from slipfinder._evaluate.bootstrap import Estimate, above_zero
from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json
from slipfinder._repair.names import Policy
from slipfinder._report.tables import Table
from slipfinder._report.words import NONE, count, percent, points, ranged

Runs = Mapping[str, Metrics]
MEASURES = {
    "first_slip": "Found by confidence alone",
    "baseline": "By the best guess",
    "calibrated": "Calibrated",
    "checked": "With checks",
    "accuracy": "Final answers right",
    "repaired_accuracy": "After repair",
    "step_auroc": "Step AUROC",
    "f1": "F1 by confidence alone",
    "f1_checked": "F1 with checks",
}
_MOST_NAMED = 3
_UNKNOWN = {"value": None, "low": None, "high": None}


def seeds_of(runs: Runs) -> set[str]:
    """The runs that are part of a pool."""
    return {member for m in runs.values() for member in m.get("sweep", {}).get("pools", ())}


def leading(runs: Runs) -> dict[str, Metrics]:
    """Seeds get rows of their own only if there is nothing else to compare."""
    seeds = seeds_of(runs)
    own = {name: metrics for name, metrics in runs.items() if name not in seeds}
    return own if len(own) > 1 else own | {**runs}


def label(name: str, runs: Runs) -> str:
    if not (place := runs[name].get("sweep")):
        return name
    sweeps = (m.get("sweep", {}).get("settings", {}) for m in runs.values())
    models = {str(value) for each in sweeps for key, value in each.items() if key == "model"}
    ends = [model.split("/")[-1] for model in models]
    parts = []
    for key, value in place["settings"].items():
        if key == "model":  # without its owner, unless that is what tells it from another
            end = str(value).split("/")[-1]
            parts.append(end if ends.count(end) == 1 else str(value))
        else:
            parts.append(f"{key.rpartition('.')[2]} {value}")
    is_alone = all(m.get("sweep", {}).get("sweep") == place["sweep"] for m in runs.values())
    shown = ", ".join(parts or ["all seeds"])
    return shown if is_alone else f"{place['sweep']}: {shown}"


def estimates(m: Metrics) -> dict[str, Any]:
    """The estimates of those MEASURES that the run has."""
    erring, repair = m["localization"]["all"], m["repair"].get(Policy.leading(m["repair"]) or "")
    found = erring["intervals"]
    known = {
        "first_slip": found["first-slip"],
        "baseline": found[erring["strongest_baseline"]],
        "calibrated": found.get("calibrated"),
        "checked": found.get("checked"),
        "accuracy": m["accuracy"],
        "repaired_accuracy": repair and estimate(repair, "accuracy"),
        "step_auroc": m["auroc_intervals"]["raw"],
        "f1": m["verdicts"].get("first-slip", {}).get("f1") if m["has_confidence"] else None,
        "f1_checked": m["verdicts"].get("checked", {}).get("f1"),
    }
    return {key: each for key, each in known.items() if each and each["value"] is not None}


def estimate(policy: Json, key: str) -> Estimate:
    return {"value": policy[key], "low": policy[f"{key}_low"], "high": policy[f"{key}_high"]}


def table(runs: Runs) -> Table:
    found = {name: estimates(metrics) for name, metrics in leading(runs).items()}
    keys = [key for key in MEASURES if any(key in each for each in found.values())]
    rows = [
        [
            label(name, runs) + _mark(runs[name]),
            *(ranged(each[key]) if key in each else NONE for key in keys),
            f"{runs[name]['localization']['all']['n']:,} of {runs[name]['chains']:,}",
        ]
        for name, each in found.items()
    ]
    header = ["Run", *(MEASURES[key] for key in keys), "Erring traces"]
    return Table("First slips found, and final accuracy", header, rows)


def differences(runs: Runs) -> Table:
    rows = [
        [
            f"{label(name, runs)}, against {label(other, runs)}" + _mark(metrics, runs[other]),
            *(ranged(found[key], "+") for key in ("first_slip", "accuracy")),
            f"{found['problems']:,}",
        ]
        for name, metrics in runs.items()
        for other, found in metrics.get("paired", {}).items()
    ]
    header = ["Runs", MEASURES["first_slip"], MEASURES["accuracy"], "Shared problems"]
    return Table("Paired differences, on the problems that two runs share", header, rows)


def _mark(*compared: Metrics) -> str:
    return " (cannot tell)" if any(metrics["limits"] for metrics in compared) else ""


def sentence(runs: Runs) -> str:
    seeds = seeds_of(runs)
    own = [metrics for name, metrics in runs.items() if name not in seeds]
    able = [metrics["localization"]["all"] for metrics in own if not metrics["limits"]]
    ahead = sum(erring["beats_baseline"]["first-slip"] for erring in able)
    text = f"Confidence alone beats the best guess in {ahead} of {len(able)} settings"
    names = [label(name, runs) for name in runs if name not in seeds and _beats(runs[name])]
    text += f": {'; '.join(names)}." if 0 < ahead < len(able) and ahead <= _MOST_NAMED else "."
    if not able:
        text = "No setting can tell where its model slips; each says why below."
    elif len(able) == 1:
        name = next(name for name in runs if name not in seeds and not runs[name]["limits"])
        text = (
            f"Only {label(name, runs)} can tell where its model slips, so no setting is shown to "
            f"lead. There, confidence alone finds {percent(able[0]['first']['first-slip'])} "
            f"of first "
            f"slips, and {'beats' if ahead else 'is not shown to beat'} the best guess."
        )
    if able and len(able) < len(own):
        text += f" The data cannot tell for {len(own) - len(able)} more; each says why below."
    return text + (" Seeds are pooled." if seeds else "")


def _beats(m: Metrics) -> bool:
    return not m["limits"] and bool(m["localization"]["all"]["beats_baseline"]["first-slip"])


def _found_without_labels(m: Metrics) -> float:
    return m["localization"]["all"]["first"][m["label_free"]] or 0


def front_runners(runs: Runs) -> list[list[str]]:
    """Of each sweep, the two settings that find the most first slips, among those that can tell."""
    seeds, sweeps = seeds_of(runs), defaultdict(list)
    for name in sorted(runs, key=lambda name: -_found_without_labels(runs[name])):
        if "sweep" in runs[name] and name not in seeds and not runs[name]["limits"]:
            sweeps[runs[name]["sweep"]["sweep"]].append(name)
    return [names[:2] for names in sweeps.values() if len(names) > 1]


def lead(name: str, runs: Runs) -> str:
    found = runs[name]["lead"]
    gain, other = found["first_slip"], label(found["over"], runs)
    best, second = (_found_without_labels(runs[each]) for each in (name, found["over"]))
    how = f"paired on {count(found['problems'], 'problem')}"
    how = how if found["problems"] else "unpaired, since their problems differ"
    erring = runs[name]["localization"]["all"]
    guess = percent(erring["first"][erring["strongest_baseline"]])
    is_ahead = erring["beats_baseline"][runs[name]["label_free"]]
    return (
        f"{label(name, runs)} {'leads' if best > second else 'shares the lead'}: with no labels, "
        f"it finds {percent(best)} of first slips. Its lead over {other} is "
        f"{'shown' if above_zero(gain) else 'not shown'}: {points(gain)}, {how}."
    ) + ("" if is_ahead else f" But it is not shown to beat its own best guess, at {guess}.")


def as_csv(runs: Runs) -> str:
    """Every run, seeds and pools alike."""
    swept = {key: None for m in runs.values() for key in m.get("sweep", {}).get("settings", ())}
    rows = []
    for name, m in runs.items():
        place, found = m.get("sweep", {}), estimates(m)
        row = {"run": name, "pooled": bool(place.get("pools")), "models": ", ".join(m["models"])}
        row |= swept | place.get("settings", {})
        row |= {"chains": m["chains"], "problems": m["problems"]}
        row |= {"erring": m["localization"]["all"]["n"], "can_tell": not m["limits"]}
        for key in MEASURES:
            parts = found.get(key, _UNKNOWN).items()
            row |= {key if part == "value" else f"{key}_{part}": value for part, value in parts}
        rows.append(row)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(inert, cells) for cells in (rows[0], *(row.values() for row in rows)))
    return text.getvalue()


def inert(cell: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    flat = " ".join(cell.split())
    return f"'{flat}" if flat.startswith(("=", "+", "-", "@")) else flat
