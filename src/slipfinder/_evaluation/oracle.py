"""The study's repair: redo from the suspect step with a perfect solver."""

from collections.abc import Mapping

from slipfinder._evaluation.bootstrap import number
from slipfinder._files import Json
from slipfinder._localize.rows import Flags, Indices
from slipfinder._localize.truth import Truth

RECORDED = "Its traces were recorded, so there is no task to go on with."


def _redo(picks: Indices, truth: Truth, among: Flags) -> Json:
    if not among.any():
        return dict.fromkeys(("fixed", "steps", "restart_steps"))
    return {
        "fixed": number((picks <= truth.first)[among].mean()),
        "steps": number((truth.depths - picks + 1)[among].mean()),
        "restart_steps": number(truth.depths[among].mean()),
    }


def oracle_repair(picks: Mapping[str, Indices], truth: Truth) -> Json:
    """The published figures, which are `detrended` on single-slip chains; then every case."""
    subsets = truth.subsets()
    every = {
        subset: {name: _redo(pick, truth, among) for name, pick in picks.items()}
        for subset, among in subsets.items()
    }
    return _redo(picks["detrended"], truth, subsets["single"]) | every
