"""Solutions that come as text alone: ours, ProcessBench's and BIG-Bench Mistake's."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any

from slipfinder._errors import SlipfinderError, check_version
from slipfinder._readers.logprobs import either
from slipfinder._readers.plain import label_in, step_number, steps_in, text_of
from slipfinder._text.align import Placed
from slipfinder._text.steps import TextSettings, parts_of
from slipfinder._trace import Label, Step, Trace


def lower_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


def written(record: Mapping[str, Any], place: str, settings: TextSettings) -> Trace:
    leads: Iterable[str] = chain([""], repeat("\n\n"))
    skips_thinking = False
    if record.get("steps") is None:
        if not isinstance(text := record.get("solution"), str):
            raise SlipfinderError("give 'steps' as a list of texts, or 'solution' as one text")
        text = text.replace("\r\n", "\n").strip()
        parts = parts_of(Placed(text, 0, []), settings)
        spans, skips_thinking = parts.steps, bool(parts.thinking) and not parts.reads_thinking
        leads = tuple(text[end:start] for (_, end), (start, _) in pairwise([(0, 0), *spans]))
        record = {**record, "steps": [text[start:end] for start, end in spans]}
    steps = steps_in(record, "steps")
    if not all(isinstance(step, str) for step in steps):
        raise SlipfinderError("'steps' should be a list of texts, with 'confidences' beside it")
    if not any(steps):
        raise SlipfinderError("its steps hold no text")
    name, group = text_of(record, "id", place), text_of(record, "group")
    name += f"#{record['sample']}" if record.get("sample") else ""
    problem = str(either(record, "problem", "input", "question") or "")
    unscored = tuple(Step(text, lead=lead) for text, lead in zip(steps, leads, strict=False))
    label = _label(record, len(steps))
    left_out = ("its thinking, which --thinking includes",) * skips_thinking
    trace = Trace(name, unscored, problem, group, "", label, kind="unscored", left_out=left_out)
    return _as_exported(trace, record) if "export_version" in record else trace


def _as_exported(trace: Trace, record: Mapping[str, Any]) -> Trace:
    """So that an estimate never passes for the user's own label."""
    check_version(record["export_version"], 1, "this export")
    source = text_of(record, "label_source", "user")
    return replace(trace, label=trace.label and replace(trace.label, source=source))


def _label(record: Mapping[str, Any], steps: int) -> Label | None:
    """Both benchmarks count from 0."""
    if "mistake_index" in record:
        key, clean = "mistake_index", None
        correct = (
            record["answer"] == record["target"] if {"answer", "target"} <= record.keys() else None
        )
    elif "label" in record and "first_error" not in record:
        key, clean, correct = "label", -1, record.get("final_answer_correct")
    else:
        return label_in(record, steps)
    first = None if record[key] in (clean, None) else step_number(record[key], key, steps, first=0)
    return Label.from_first_error(first, steps, None if correct is None else bool(correct))
