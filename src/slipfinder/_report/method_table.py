"""The table of methods: for the report, as CSV and LaTeX, and as a plot against cost."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json, atomic, clipped, write_text
from slipfinder._report.comparison import inert, leading
from slipfinder._report.latex import as_latex
from slipfinder._report.tables import Table
from slipfinder._report.words import NONE, count, percent, points, ranged

HOW_TO_READ = (
    "A method that only scores steps names its lowest one. For its F1 it names the first step "
    "under a threshold, which is fitted on other problems. Labels says what was used: nothing, "
    "labels for that threshold, outcomes alone, or labels to fit the method itself. Gains are in "
    "first slips found, and paired. A star marks a gain on the best guess that holds after a "
    "correction for the number of rows. Tokens are those that a trace costs beyond its own."
)
_HEADER = [
    *("Method", "First slips found", "Gain on the best guess", "Gain on detrended"),
    *("Step AUROC", "Step AUPRC", "F1", "Labels", "Tokens"),
]
_FIGURES = ("first_slips", "gain", "step_auroc", "f1", "tokens", "over_guess", "step_auprc")
_MOST_PARTS, _MOST_PANELS = 12, 6


def _cell(estimate: Json | None, sign: str = "") -> str:
    return ranged(estimate, sign) if estimate else NONE


def _cells(row: Json) -> list[str]:
    cost = row["tokens"]
    spread = f" ({cost['low']:,.0f} to {cost['high']:,.0f})" if cost["high"] else ""
    name = row["method"] + (" (approximate)" if row["note"] else "")
    figures = (
        _cell(row["first_slips"]),
        _cell(row["over_guess"], "+") + ("*" if row["beats_guess"] else ""),
        _cell(row["gain"], "+"),
        _cell(row["step_auroc"]),
        _cell(row["step_auprc"]),
        _cell(row["f1"]),
    )
    return [name, *figures, row["labels"], f"{cost['value']:,.0f}{spread}"]


def tables(m: Metrics) -> list[Table]:
    rows = m["methods"]
    found = [Table("Methods, with 95% intervals by problem", _HEADER, list(map(_cells, rows)))]
    if values := [*rows[0]["by"]][:_MOST_PARTS]:
        parts = [[row["method"], *(_cell(row["by"][value]) for value in values)] for row in rows]
        found.append(Table(f"First slips found, by {m['methods_by']}", ["Method", *values], parts))
    cited = [
        [row["method"], "yes" if row["is_published"] else "no", row["source"], row["note"]]
        for row in rows
        if row["source"]
    ]
    header = ["Method", "Published", "Source", "Note"]
    return [*found, Table("Where each method comes from", header, cited)]


def _best_published(rows: list[Json]) -> str:
    """The best at the lowest cost, and the best at any, if that is another."""
    if not (published := [row for row in rows if row["is_published"]]):
        return ""

    def found(row: Json) -> float:
        return float(row["first_slips"]["value"])

    cheap = min(published, key=lambda row: (row["tokens"]["value"], -found(row)))
    best = max([cheap, *published], key=found)
    text = f" Of the published ones, '{cheap['method']}' does best at the lowest cost"
    if best is cheap:
        return f"{text}, and no dearer one does better."
    cost = best["tokens"]["value"]
    return (
        f"{text}; '{best['method']}' finds {percent(found(best))}, for {cost:,.0f} tokens a trace."
    )


def sentence(m: Metrics) -> str:
    def best(rows: list[Json]) -> str:
        row = max(rows, key=lambda row: row["first_slips"]["value"])
        gain = f"{points(row['over_guess'])} on the best guess"
        return f"'{row['method']}', at {percent(row['first_slips']['value'])}, {gain}"

    rows = m["methods"]
    text = (
        f"Of {count(len(rows), 'method')}, the most first slips are found by {best(rows)}. Among "
        f"those that are not fitted, it is "
        f"{best([row for row in rows if row['labels'] in ('no', 'threshold')])}. "
        f"After a correction for their number, {sum(row['beats_guess'] for row in rows)} are shown "
        f"to beat that guess.{_best_published(rows)}"
    )
    if not any(row["method"] == "mean probability" for row in rows):
        text += (
            " The methods that read tokens are absent, since these traces hold no token logprobs."
        )
    if m["methods_by"] and not rows[0]["by"]:
        text += f" No question has the column '{m['methods_by']}', so the table is not broken down."
    if len(rows[0]["by"]) > _MOST_PARTS:
        text += (
            f" Only the first {_MOST_PARTS} values of '{m['methods_by']}' are shown; metrics.json "
            f"has all."
        )
    return text


def as_csv(runs: Mapping[str, Metrics]) -> str:
    parts = [(key, part) for key in _FIGURES for part in ("value", "low", "high")]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    titles = [key if part == "value" else f"{key}_{part}" for key, part in parts]
    writer.writerow(["run", "method", *titles, "labels", "source", "note"])
    for name, m in runs.items():
        for row in m["methods"]:
            figures = (row[key] and row[key][part] for key, part in parts)
            writer.writerow(
                map(
                    inert,
                    [name, row["method"], *figures, row["labels"], row["source"], row["note"]],
                )
            )
    return text.getvalue()


def _draw(axes: Any, m: Metrics) -> None:
    """Names stand in a column beside the plot, since the free methods all lie on one line."""
    from slipfinder._report.style import BLUE, GREY, INK

    rows = sorted(m["methods"], key=lambda row: row["first_slips"]["value"])
    if not any(row["tokens"]["value"] for row in rows):
        return _draw_free(axes, rows)
    for rank, row in enumerate(rows):
        found, cost, color = (
            row["first_slips"],
            row["tokens"]["value"],
            BLUE if row["source"] else GREY,
        )
        fill = "white" if row["labels"] == "fitted" else color
        axes.plot(cost, found["value"], "o", color=color, markerfacecolor=fill)
        line = {"arrowstyle": "-", "color": "#d5d9de", "lw": 0.6, "relpos": (0, 0.5)}
        place = 1.04, (rank + 0.5) / len(rows)
        axes.annotate(
            clipped(row["method"], 28),
            (cost, found["value"]),
            place,
            textcoords="axes fraction",
            size=8,
            color=INK,
            va="center",
            arrowprops=line,
        )
    axes.set(
        xlabel="Extra tokens for each trace (grey: a guess; hollow: fitted on labels)",
        ylabel="First slips found",
        ylim=(0, 1.02),
    )
    axes.set_xlim(np.array([-0.05, 1.05]) * max([1, *(row["tokens"]["value"] for row in rows)]))


def _draw_free(axes: Any, rows: list[Json]) -> None:
    from slipfinder._report.style import BLUE, GREY

    colors = [BLUE if row["source"] else GREY for row in rows]
    names = [clipped(row["method"], 28) for row in rows]
    axes.barh(range(len(rows)), [row["first_slips"]["value"] for row in rows], color=colors)
    axes.set_yticks(range(len(rows)), names, size=8)
    axes.set(xlabel="First slips found, all at no extra cost (grey: a guess)", xlim=(0, 1))


def write_methods(folder: Path, runs: Mapping[str, Metrics]) -> None:
    from slipfinder._report.style import images, nothing

    shown = [(name, m) for name, m in leading(runs).items() if m["methods"]][:_MOST_PANELS]

    def draw(figure: Any) -> None:
        panels = figure.subplots(max(len(shown), 1), squeeze=False)[:, 0]
        if not shown:
            nothing(panels[0], "No trace has a labelled error.")
        for axes, (name, m) in zip(panels, shown, strict=False):
            _draw(axes, m)
            axes.set_title(name, loc="left")

    write_text(folder / "methods.csv", as_csv(runs))
    write_text(folder / "methods.tex", as_latex(runs))
    for kind, image in images(draw, (7, 3.8 * max(len(shown), 1)), ("svg", "pdf")).items():
        with atomic(folder / f"methods.{kind}") as scratch:
            scratch.write_bytes(image)
