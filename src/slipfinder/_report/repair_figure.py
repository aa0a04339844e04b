"""Accuracy against cost, for every repair policy."""

from typing import Any

from matplotlib.axes import Axes

from slipfinder._evaluate.metrics import Metrics
from slipfinder._repair.names import TESTED, Policy
from slipfinder._report.style import BLUE, GREEN, GREY, ORANGE

_LOOKS: dict[str, dict[str, Any]] = {
    "Repair at doubtful steps": {"color": BLUE, "marker": "o"},
    "Controls": {"color": GREY, "marker": "D", "markersize": 4},
    "Uses labels": {"color": GREEN, "marker": "^", "markerfacecolor": "white"},
}


def repair(axes: Axes, metrics: Metrics) -> None:
    policies = {name: at for name, at in metrics["repair"].items() if name != "oracle"}
    for kind, label, line in (("vote", "Voting", "--"), ("weighted-vote", "Weighted voting", ":")):
        votes = [at for name, at in policies.items() if Policy.parse(name).kind == kind]
        curve = sorted((at["cost"], at["accuracy"]) for at in [policies["none"], *votes])
        if votes:
            xs, ys = zip(*curve, strict=True)
            axes.plot(xs, ys, line, color=ORANGE, marker="s", markersize=3.5, label=label)
    labelled, names = set(), []
    for name, at in policies.items():
        if Policy.parse(name).is_vote or name == "greedy-redo":  # it lies on top of "none"
            continue
        look = [*_LOOKS][2 if at["uses_labels"] else not Policy.parse(name).follows_doubt]
        spot = at["cost"], at["accuracy"]
        if at["accuracy_low"] is not None:
            axes.vlines(
                spot[0], at["accuracy_low"], at["accuracy_high"], _LOOKS[look]["color"], lw=0.7
            )
        axes.plot(*spot, linestyle="", label=None if look in labelled else look, **_LOOKS[look])
        names.append(axes.annotate(name, spot, (5, 2), textcoords="offset points", size=8.5))
        labelled.add(look)
    axes.set(xlabel="Cost per trace, in tokens of the model", ylabel="Final accuracy")
    low, high = axes.get_xlim()
    axes.set_xlim(right=high + 0.18 * (high - low))  # room for the last name
    _spread(axes, names)


def tested(axes: Axes, metrics: Metrics) -> None:
    looks = (BLUE, "-"), (GREY, ":"), (ORANGE, "--"), (GREEN, "-.")
    for name, (colour, line) in zip(TESTED, looks, strict=True):
        if at := metrics["tested"]["policies"].get(name):
            axes.plot(*zip(*at["curve"], strict=True), line, color=colour, label=name)
    axes.set(xlabel="Tokens written for each wrong solution", ylabel="Share fixed")
    return None


def _spread(axes: Axes, names: list[Any]) -> None:
    """Move each name to the first free spot beside its point."""
    axes.get_figure(root=True).draw_without_rendering()  # type: ignore[union-attr]
    taken: list[Any] = []
    for name in names:
        for offset in ((5, 2), (5, -9), (5, 11), (5, -18), (5, 20)):
            name.set_position(offset)
            if not name.get_window_extent().count_overlaps(taken):
                break
        taken.append(name.get_window_extent())
