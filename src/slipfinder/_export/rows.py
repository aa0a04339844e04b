"""What is exported, and its row in each format. A text in a row's place says why there is none."""

from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from slipfinder._files import Json
from slipfinder._trace import Label, Trace


class Labelled(NamedTuple):
    trace: Trace
    source: str  # rule, rollouts, localizer or user


class Pair(NamedTuple):
    id: str
    problem: str
    kept: int  # the first steps, which both solutions have
    chosen: str
    rejected: str
    source: str


def with_source(trace: Trace, default: str) -> Labelled:
    """Name the source of a trace's step labels. Tables of older releases call a rule's `user`."""
    assert trace.label
    return Labelled(trace, default if trace.label.source == "user" else trace.label.source)


def by_localizer(trace: Trace, verdict: str, suspect: int) -> Labelled | str:
    is_right = trace.label.answer_correct if trace.label else None
    if verdict == "unclear" or (verdict == "clean" and is_right is False):
        return "no label, and no verdict to rely on"
    first = suspect if verdict == "slip" else None
    label = Label.from_first_error(first, len(trace.steps), is_right)
    return Labelled(replace(trace, label=label), "localizer")


def label_row(form: str, trace: Trace, source: str) -> Json | str:
    assert trace.label
    steps = [step.text for step in trace.steps]
    if trace.is_run:
        return "an agent's run, whose context these formats cannot hold"
    if not any(steps):
        return "no text"
    if not trace.problem:
        return "no question; name it with --field problem=PATH, or give 'locate' --problem"
    row = _opening(source, trace.id) | {"group": trace.group}
    if form == "trl":  # which has no value for a step that nobody judged
        labels = [not slip for slip in takewhile(lambda slip: slip is not None, trace.label.slips)]
        judged = steps[: len(labels)]
        return row | {"prompt": trace.problem, "completions": judged, "labels": labels}
    first = trace.label.first_error
    return row | {
        "generator": trace.model,
        "problem": trace.problem,
        "steps": steps,
        "final_answer_correct": trace.label.answer_correct,
        "label": first - 1 if first else -1,
    }


def pair_row(pair: Pair) -> Json:
    texts = {"prompt": pair.problem, "chosen": pair.chosen, "rejected": pair.rejected}
    return _opening(pair.source, pair.id) | texts | {"kept_steps": pair.kept}


def _opening(source: str, name: str) -> Json:
    return {"export_version": 1, "label_source": source, "id": name}
