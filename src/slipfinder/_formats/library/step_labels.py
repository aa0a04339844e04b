"""Benchmarks and training sets of solutions whose steps are labelled."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Conversation, Message, Record
from slipfinder._formats.format import Format, has, holds
from slipfinder._formats.plain import label_in, of_texts, sourced, step_number
from slipfinder._trace.trace import Label

_SHEPHERD = "ки"  # ends each step


def _labelled(record: Record, steps: Any, first: Any, is_judged: bool = True) -> Conversation:
    """`first` counts from 1, and is None for a clean solution."""
    trace = of_texts(steps)
    if is_judged:
        trace = replace(trace, label=label_in({**record, "first_error": first}, len(trace.steps)))
    return Conversation(trace=trace)


def _first_wrong(are_right: Iterable[Any]) -> int | None:
    return next((number for number, is_right in enumerate(are_right, 1) if not is_right), None)


def _from_0(record: Record, key: str, clean: int | None, is_right: Any) -> list[Conversation]:
    trace = of_texts(record["steps"])
    steps = len(trace.steps)
    first = None if record[key] in (clean, None) else step_number(record[key], key, steps, first=0)
    label = Label.from_first_error(first, steps, None if is_right is None else bool(is_right))
    return [Conversation(trace=replace(trace, label=sourced(label, record)))]


def _is_processbench(record: Record) -> bool:
    """Others have a `label` too, in which 1 means that the solution is right."""
    has_marks = record.keys() & {"problem", "generator", "final_answer_correct"}
    return holds(record, "steps", "label") and bool(has_marks) and type(record["label"]) is not bool


def _processbench(record: Record) -> list[Conversation]:
    return _from_0(record, "label", -1, record.get("final_answer_correct"))


def _bigbench_mistake(record: Record) -> list[Conversation]:
    is_right = record["answer"] == record["target"] if holds(record, "answer", "target") else None
    return _from_0(record, "mistake_index", None, is_right)


def _trl(record: Record) -> list[Conversation]:
    if len(record["labels"]) != len(record["completions"]):
        raise SlipfinderError("'labels' and 'completions' differ in length")
    return [_labelled(record, record["completions"], _first_wrong(record["labels"]))]


def _prm800k(record: Record) -> list[Conversation]:
    """Read the labelled path. Where no completion was chosen, the first is the solution's own."""
    path = [
        step["human_completion"]
        if step["chosen_completion"] is None and step["human_completion"]
        else step["completions"][step["chosen_completion"] or 0]
        for step in record["label"]["steps"]
        if step["completions"] or step["human_completion"]
    ]
    texts, question = [each["text"] for each in path], record["question"]
    first = _first_wrong(each["rating"] != -1 for each in path)
    is_judged = bool(first) or record["label"]["finish_reason"] == "solution"
    steps = texts + (question.get("pre_generated_steps") or [])[len(texts) :]
    return [replace(_labelled(record, steps, first, is_judged), problem=question["problem"])]


def _math_shepherd(record: Record) -> list[Conversation]:
    """`label` is `input`, with a sign in place of each mark."""
    *parts, _ = record["input"].split(_SHEPHERD)
    if not (signs := re.match("([-+])".join(map(re.escape, [*parts, ""])), record["label"])):
        raise SlipfinderError(f"'label' should be 'input', with + or - for each {_SHEPHERD}")
    problem, mark, first = parts[0].rpartition("Step 1:")
    steps = [step.strip() for step in (mark + first, *parts[1:])]
    found = _labelled(record, steps, _first_wrong(sign == "+" for sign in signs.groups()))
    cut_up = Message("system", [], listed=_SHEPHERD.join([*parts, ""]))
    return [replace(found, problem=problem.strip(), messages=[cut_up])]


def _is_math_shepherd(record: Record) -> bool:
    texts = record.get("input"), record.get("label")
    return (
        all(isinstance(text, str) for text in texts)
        and f" {_SHEPHERD}" in f" {texts[0]}"
        and "Step 1:" in str(texts[1])
    )


def _mr_gsm8k(record: Record) -> list[Conversation]:
    first = record.get("model_output_solution_first_error_step")
    first = None if first in ("N/A", "") else first
    is_judged = bool(first) or record.get("model_output_solution_correctness") == "correct"
    return [_labelled(record, record["model_output_steps"], first, is_judged)]


FORMATS = [
    Format("processbench", _is_processbench, _processbench),
    Format("bigbench-mistake", has("steps", "mistake_index"), _bigbench_mistake),
    Format("trl", has("completions", "labels"), _trl),
    Format(
        "prm800k",
        lambda r: holds(r.get("question"), "problem") and holds(r.get("label"), "steps"),
        _prm800k,
    ),
    Format("math-shepherd", _is_math_shepherd, _math_shepherd),
    Format("mr-gsm8k", has("model_output_steps"), _mr_gsm8k),
]
