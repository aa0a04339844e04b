"""How well a verdict tells wrong final answers from right ones. It needs no step label."""

from collections.abc import Mapping, Sequence

import numpy as np

from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.steps import auroc_estimate
from slipfinder._files import Json
from slipfinder._localize.verdict import Judgement
from slipfinder._trace.trace import Trace

_EXAMPLES = 3  # of each grade
_ENDING = 160  # characters


def answer_metrics(
    traces: Sequence[Trace], judged: Mapping[str, Judgement], boot: Bootstrap
) -> dict[str, Json]:
    """How well each localizer notices wrong answers. Empty if no answer is graded."""
    labels = (trace.label for trace in traces)
    graded = [label.answer_correct if label and not label.is_ungraded else None for label in labels]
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


def graded_examples(traces: Sequence[Trace]) -> list[Json]:
    """The first few solutions that got each grade, to show the grader at work."""
    by_grade: dict[str, list[Json]] = {"right": [], "wrong": [], "ungraded": []}
    for trace in traces:
        if (
            not (label := trace.label)
            or not label.reference
            or trace.kind == "chain"
            or trace.cut_off
        ):
            continue
        grade = "ungraded" if label.is_ungraded else "right" if label.answer_correct else "wrong"
        ending = " ".join(step.text for step in trace.steps[-3:])[-_ENDING:]
        about = {"id": trace.id, "grade": grade, "reference": label.reference, "read": label.read}
        by_grade[grade].append(about | {"ending": ending})
    return [example for examples in by_grade.values() for example in examples[:_EXAMPLES]]
