"""One look for every figure. Series differ in marker and line as well as in colour."""

import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json

BLUE, ORANGE, GREEN, GREY, INK = "#1f63a8", "#c4580a", "#1b7f5c", "#8a9099", "#1d232b"
SERIES: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "marker": "o", "linestyle": "-"},
    {"color": ORANGE, "marker": "s", "linestyle": "--"},
    {"color": GREEN, "marker": "^", "linestyle": ":"},
    {"color": GREY, "marker": "D", "linestyle": "-."},
)
_STYLE: Any = {
    "font.size": 10.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "lines.markersize": 5,
    "svg.fonttype": "none",
    "svg.hashsalt": "slipfinder",  # the same data gives the same bytes
    "pdf.fonttype": 42,  # which publishers ask for
}
_UNDATED: Any = {
    "svg": {"Date": None, "Creator": None},
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def render(draw: Callable[[Axes, Metrics], None], metrics: Metrics) -> dict[str, bytes]:
    return images(lambda figure: draw(figure.add_subplot(), metrics), (5.4, 3.7), _UNDATED)


def images(
    draw: Callable[[Figure], None],
    size: tuple[float, float],
    kinds: Iterable[str],
    columns: int = 2,
) -> dict[str, bytes]:
    """The figure in each format."""
    with matplotlib.rc_context(_STYLE):
        draw(figure := Figure(figsize=size, layout="constrained"))
        if any(axes.get_legend_handles_labels()[0] for axes in figure.axes):
            figure.legend(loc="outside upper center", ncols=columns)
        found = {}
        for kind in kinds:
            figure.savefig(buffer := io.BytesIO(), format=kind, dpi=130, metadata=_UNDATED[kind])
            found[kind] = buffer.getvalue()
            figure.set_layout_engine("none")  # laying it out takes most of the time, so only once
    return found


def band(
    axes: Axes, xs: Iterable[float], estimates: Sequence[Json], series: int, label: str
) -> None:
    """A line through estimates, over their intervals."""
    known = [(x, at) for x, at in zip(xs, estimates, strict=True) if at["value"] is not None]
    axes.plot(
        [x for x, _ in known], [at["value"] for _, at in known], label=label, **SERIES[series]
    )
    bounded = [(x, at["low"], at["high"]) for x, at in known if at["low"] is not None]
    if bounded:
        places, lows, highs = zip(*bounded, strict=True)
        axes.fill_between(places, lows, highs, color=SERIES[series]["color"], alpha=0.14, lw=0)


def nothing(axes: Axes, why: str) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, why, ha="center", color=GREY)
