"""One figure across all settings: a row each, so that fifty stay readable."""

from textwrap import shorten

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slipfinder._report.comparison import MEASURES, Runs, estimates, label, leading
from slipfinder._report.style import BLUE, GREEN, GREY, INK, ORANGE, images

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
