"""How well a verdict tells wrong final answers from right ones. It needs no step label."""

from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._evaluation.bootstrap import Bootstrap
from slipfinder._evaluation.steps import auroc_estimate
from slipfinder._files import Json
from slipfinder._localize.verdict import Judgement
from slipfinder._trace import Trace


def answer_metrics(
    traces: Sequence[Trace], judged: Mapping[str, Judgement], boot: Bootstrap
) -> dict[str, Json]:
    """By localizer; empty if no answer is graded."""
    graded = [trace.label and trace.label.answer_correct for trace in traces]
    wrong = 1 - np.array(graded, dtype=float)
    if np.isnan(wrong).all():
        return {}
    return {
        name: {
            "wrong": int(np.nansum(wrong)),
            "wrong_called_clean": boot.mean(judgement.verdicts == "clean", wrong == 1),
            "right_called_clean": boot.mean(judgement.verdicts == "clean", wrong == 0),
            "auroc": auroc_estimate(judgement.p_clean, wrong, np.arange(len(wrong)), boot),
        }
        for name, judgement in judged.items()
    }
