"""Errors too regular to be slips: the model has misread the prompt or the rule."""

from collections.abc import Sequence
from statistics import mode
from typing import TypedDict

from slipfinder._trace.trace import Trace

NEARLY_ALL = 0.9
_EXAMPLES = 3


class Instance(TypedDict):
    id: str
    problem: str
    steps: list[str]  # up to the first slip


class Systematic(TypedDict):
    pattern: str
    examples: list[Instance]


def systematic_error(traces: Sequence[Trace], least: int, by_position: bool) -> Systematic | None:
    """What nearly every first slip has in common, if at least `least` traces show it."""
    erring = [(t, t.label.first_error) for t in traces if t.label and t.label.first_error]
    longer = [(trace, first) for trace, first in erring if len(trace.steps) > 1]
    patterns = {"repeat the value before": ([pair for pair in erring if _repeats(*pair)], erring)}
    if by_position and longer:
        usual = mode(first for _, first in longer)
        patterns[f"are at step {usual}"] = [pair for pair in longer if pair[1] == usual], longer
    for words, (alike, among) in patterns.items():
        if len(alike) >= max(least, NEARLY_ALL * len(among)):
            distinct = {trace.cluster: _example(trace, first) for trace, first in alike}
            pattern = f"{len(alike):,} of {len(among):,} first slips {words}"
            return {"pattern": pattern, "examples": [*distinct.values()][:_EXAMPLES]}
    return None


def _repeats(trace: Trace, step: int) -> bool:
    values = [trace.start, *(each.value for each in trace.steps)]
    return values[step] is not None and values[step] == values[step - 1]


def _example(trace: Trace, first: int) -> Instance:
    steps = [step.text or f"confidence {step.confidence:.2f}" for step in trace.steps[:first]]
    return {"id": trace.id, "problem": trace.problem, "steps": steps}
