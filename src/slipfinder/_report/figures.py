"""Each figure, drawn from one run's metrics."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import atomic, clipped
from slipfinder._report.repair_figure import repair, tested
from slipfinder._report.sections import sections
from slipfinder._report.style import BLUE, GREY, INK, band, render
from slipfinder._report.words import by_signal


def _short(signal: str) -> str:
    return clipped(signal.rpartition(":")[2], 20)


def trend(axes: Axes, metrics: Metrics) -> None:
    steps, at = list(map(int, metrics["positions"])), metrics["positions"].values()
    band(
        axes,
        steps,
        [position["confidence"] for position in at],
        0,
        by_signal("Mean confidence", _short(metrics["signal"])),
    )
    band(axes, steps, [position["error_rate"] for position in at], 1, "Share of steps wrong")
    axes.set(xlabel="Step", ylim=(-0.02, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def localization(axes: Axes, metrics: Metrics) -> None:
    erring: Any = metrics["localization"]["all"]  # with erring chains, no figure is None
    ranked = sorted(erring["intervals"].items(), key=lambda item: item[1]["value"])
    looks = {
        "With checks": (BLUE, BLUE, ""),
        "Confidence alone": ("#8fb9e3", BLUE, ""),
        "Baseline": ("white", "#b9bec6", "////"),
    }
    labels = {look: by_signal(look, _short(metrics["signal"])) for look in looks}
    for row, (name, at) in enumerate(ranked):
        look = "Confidence alone" if name in erring["gain"] else "Baseline"
        if name in ("checked", "unfitted"):
            look = "With checks"
        (fill, edge, hatch), label = looks[look], labels.pop(look, None)
        axes.barh(row, at["value"], 0.66, color=fill, edgecolor=edge, hatch=hatch, label=label)
        if at["low"] is not None:
            axes.plot([at["low"], at["high"]], [row, row], color=INK, lw=1.2, marker="|")
        axes.text(max(at["value"], at["high"] or 0) + 0.02, row, f"{at['value']:.2f}", va="center")
    axes.set_yticks(range(len(ranked)), [name for name, _ in ranked])
    axes.set(xlabel=f"First slip found, of {erring['n']:,} erring traces", xlim=(0, 1.1))
    axes.grid(False, axis="y")


def as_published(axes: Axes, metrics: Metrics) -> None:
    """The source's two charts, side by side for each method."""
    single, erring = (metrics["localization"][key] for key in ("single", "all"))
    charts = {
        f"The slip, of {single['n']:,} traces with one": single["first"],
        f"Any slip, of {erring['n']:,} erring traces": erring["any"],
    }
    names = sorted(erring["any"], key=lambda name: erring["any"][name] or 0)
    for shift, color, (title, shares) in zip(
        (0.2, -0.2), (BLUE, GREY), charts.items(), strict=True
    ):
        places = [row + shift for row in range(len(names))]
        axes.barh(places, [shares[name] or 0 for name in names], 0.38, color=color, label=title)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Share found", xlim=(0, 1))
    axes.grid(False, axis="y")


def dip(axes: Axes, metrics: Metrics) -> None:
    offsets, at = list(map(int, metrics["dip"])), list(metrics["dip"].values())
    low, high = ([offset[key] for offset in at] for key in ("null_low", "null_high"))
    axes.fill_between(
        offsets, low, high, fc="none", ec=GREY, hatch="////", lw=0.5, label="Shuffled"
    )
    band(axes, offsets, at, 0, "Observed")
    axes.axvline(0, color=INK, lw=0.8)
    axes.set(xlabel="Steps after the first slip", ylabel="Mean residual")
    if metrics["signal"] != "confidence":
        axes.set_ylabel(f"Mean residual of '{_short(metrics['signal'])}'")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def selective(axes: Axes, metrics: Metrics) -> None:
    for series, (name, verdicts) in enumerate(metrics["verdicts"].items()):
        curve = list(verdicts["selective"].values())
        band(axes, [at["answered"] for at in curve], curve, series, name)
    axes.set(xlabel="Share of traces answered, surest first", ylabel="Answers right")
    axes.set(xlim=(0, 1.02), ylim=(-0.02, 1.02))


def reliability(axes: Axes, metrics: Metrics) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, lw=1)
    for series, (name, verdicts) in enumerate(metrics["verdicts"].items()):
        bins = list(verdicts["reliability"].values())
        band(axes, [at["stated"] for at in bins], bins, series, name)
    axes.set(xlabel="Stated chance of being the first slip", ylabel="Share that were")


_FIGURES = (trend, localization, as_published, dip, selective, reliability, repair, tested)


def figures_in(folder: Path) -> list[Path]:
    return [path for draw in _FIGURES for path in folder.glob(f"{draw.__name__}.*")]


def write_figures(folder: Path, metrics: Metrics) -> None:
    """Draw the figures that the report shows, in place of any that were there."""
    shown = {section.figure for section in sections(metrics)}
    folder.mkdir(parents=True, exist_ok=True)
    for path in figures_in(folder):
        path.unlink()
    for draw in (each for each in _FIGURES if each.__name__ in shown):
        for kind, image in render(draw, metrics).items():
            with atomic(folder / f"{draw.__name__}.{kind}") as scratch:
                scratch.write_bytes(image)
