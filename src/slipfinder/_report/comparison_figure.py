"""One figure across all settings: a row each, so that fifty stay readable."""

import re
from itertools import zip_longest
from textwrap import shorten

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slipfinder._evaluate.metrics import Metrics
from slipfinder._report.comparison import MEASURES, Runs, estimates, label, leading
from slipfinder._report.style import BLUE, GREEN, GREY, INK, ORANGE, band, images

_PANELS = {
    "First slips found": {
        "first_slip": (BLUE, "o"),
        "baseline": (GREY, "x"),
        "checked": (GREEN, "^"),
    },
    "Final accuracy": {"accuracy": (INK, "s"), "repaired_accuracy": (ORANGE, "D")},
}


def draw_comparison(runs: Runs) -> dict[str, bytes]:
    shown = leading(runs)
    if curve := _checkpoints(shown):
        return images(lambda figure: _curve(figure, *curve), (8.4, 3.8), ("svg", "pdf"), columns=3)

    def draw(figure: Figure) -> None:
        panels = figure.subplots(
            1, 2, sharey=True, width_ratios=[3, 2], gridspec_kw={"wspace": 0.08}
        )
        for axes, (title, series) in zip(panels, _PANELS.items(), strict=True):
            _dots(axes, shown, series)
            axes.set(xlabel=title, xlim=(-0.03, 1.03), ylim=(len(shown) - 0.5, -0.5))
            axes.grid(False, axis="y")
        names = [
            shorten(label(n, runs), 50) + (" *" if m["limits"] else "") for n, m in shown.items()
        ]
        panels[0].set_yticks(range(len(shown)), names)
        if any(metrics["limits"] for metrics in shown.values()):
            figure.supxlabel("* cannot tell: the figures only describe it", size=9, color=GREY)

    return images(draw, (8.4, 1.5 + 0.34 * len(shown)), ("svg", "pdf"), columns=3)


def _dots(axes: Axes, runs: Runs, series: dict[str, tuple[str, str]]) -> None:
    found = list(map(estimates, runs.values()))
    keys = [key for key in series if any(key in each for each in found)]
    for number, key in enumerate(keys):
        (color, marker), shift = series[key], 0.24 * (number - (len(keys) - 1) / 2)
        rows = {row + shift: each[key] for row, each in enumerate(found) if key in each}
        values = [at["value"] for at in rows.values()]
        axes.plot(values, list(rows), marker, color=color, label=MEASURES[key])
        for row, at in rows.items():
            if at["low"] is not None:
                axes.plot([at["low"], at["high"]], [row, row], color=color, lw=1)


def _checkpoints(runs: Runs) -> tuple[str, dict[int, Metrics]] | None:
    """The swept key and each run by its number, if the runs' models differ only in one number."""
    settings = [m.get("sweep", {}).get("settings", {}) for m in runs.values()]
    if len(runs) < 2 or len({tuple(each) for each in settings}) > 1 or len(settings[0]) != 1:
        return None
    (key,) = settings[0]
    pieces = [re.split(r"(\d+)", str(each[key])) for each in settings]
    differing = [column for column in zip_longest(*pieces, fillvalue="") if len(set(column)) > 1]
    if (
        not key.startswith("model")
        or len(differing) != 1
        or not all(map(str.isdecimal, differing[0]))
    ):
        return None
    return key, dict(
        sorted(zip(map(int, differing[0]), runs.values(), strict=True), key=lambda at: at[0])
    )


def _curve(figure: Figure, key: str, runs: dict[int, Metrics]) -> None:
    found = list(map(estimates, runs.values()))
    for axes, (title, series) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        for number, measure in enumerate(series):
            if known := {
                at: each[measure] for at, each in zip(runs, found, strict=True) if measure in each
            }:
                band(
                    axes,
                    known,
                    list(known.values()),
                    number if len(series) > 2 else 3 - number,
                    MEASURES[measure],
                )
        axes.set(xlabel=f"Checkpoint, by the number in {key}", ylabel=title, ylim=(-0.03, 1.03))
