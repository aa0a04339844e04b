"""Our own format: `{"id": "a", "confidences": [0.97, 0.41, 0.88]}`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._readers.logprobs import ALL_ZERO
from slipfinder._trace import CUT_OFF, MOST_STEPS, Label, Step, Trace

TABLE_NOTES = "\0notes"  # a key that no user's record has


def confidence(value: Any, step: int, may_lack: bool = False) -> float:
    if may_lack and value is None:
        return math.nan
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if 0 <= number <= 1:
        return number
    if math.isnan(number):
        raise SlipfinderError(f"step {step}: the confidence {value!r:.40} is not a number")
    hint = ""
    if number < 0:
        hint = "; it looks like a log-probability, so take exp() of it"
    elif number <= 100:
        hint = "; it looks like a percentage, so divide it by 100"
    raise SlipfinderError(f"step {step}: the confidence {number:g} is outside 0 to 1{hint}")


def steps_in(record: Mapping[str, Any], key: str) -> list[Any]:
    found = record[key]
    if not isinstance(found, list | tuple):
        raise SlipfinderError(f"'{key}' should be a list with an entry per step")
    if not found:
        raise SlipfinderError(f"'{key}' is empty; a trace needs at least one step")
    if len(found) > MOST_STEPS:
        raise SlipfinderError(f"{len(found):,} steps are past the limit of {MOST_STEPS:,}")
    return list(found)


def text_of(record: Mapping[str, Any], key: str, default: str = "") -> str:
    return default if record.get(key) in (None, "") else str(record[key])


def step_number(value: Any, key: str, steps: int, first: int = 1) -> int:
    """A label's step, which the format counts from `first`, counted from 1."""
    digits = str(value).strip().removesuffix(".0")
    if digits.isdecimal() and len(digits) < 10 and first <= int(digits) < first + steps:
        return int(digits) - first + 1
    raise SlipfinderError(
        f"'{key}' is {value!r:.40}, but the steps count from {first} to {first + steps - 1}; "
        "a clean trace has null"
    )


def label_in(record: Mapping[str, Any], steps: int) -> Label | None:
    if "first_error" not in record:
        return None
    given = record["first_error"]
    first = None if given is None else step_number(given, "first_error", steps)
    source = text_of(record, "label_source", "user")
    return replace(Label.from_first_error(first, steps), source=source)


def label_keys(label: Label | None) -> Json:
    """The keys that carry a label in a record, as `label_in` reads them."""
    if not (label and label.judges_steps):
        return {}
    source = {} if label.source == "user" else {"label_source": label.source}
    return {"first_error": label.first_error, **source}


def plain_trace(record: Mapping[str, Any], place: str, has_gaps: bool = False) -> Trace:
    values = steps_in(record, "confidences")
    texts = [""] * len(values) if record.get("steps") is None else steps_in(record, "steps")
    if len(texts) != len(values):
        raise SlipfinderError(f"there are {len(values)} confidences for {len(texts)} steps")
    steps = tuple(
        Step("" if text is None else str(text), confidence(value, number, has_gaps))
        for number, (text, value) in enumerate(zip(texts, values, strict=True), 1)
    )
    problem, group, model = (text_of(record, key) for key in ("problem", "group", "model"))
    label = label_in(record, len(steps))
    blind = record.get("from_logprobs") and all(step.confidence == 1 for step in steps)
    doubts = (ALL_ZERO,) if blind else ()
    name, notes = text_of(record, "id", place), record.get(TABLE_NOTES, ())
    return Trace(name, steps, problem, group, model, label, doubts, notes)


def located_trace(record: Mapping[str, Any], place: str) -> Trace:
    """What `locate --json` printed. With its signals, a step is what it was in the log."""
    given = steps_in(record, "steps")
    texts, values = ([step[key] for step in given] for key in ("text", "confidence"))
    trace = plain_trace({**record, "steps": texts, "confidences": values}, place, has_gaps=True)
    if values.count(None) == len(values):
        steps = (replace(step, lead="\n\n" * bool(n)) for n, step in enumerate(trace.steps))
        trace = replace(trace, steps=tuple(steps), kind="unscored")
    turns = tuple(
        replace(step, agent=text_of(own, "agent"), context=text_of(own, "context"))
        for step, own in zip(trace.steps, given, strict=True)
    )
    doubts = tuple(map(str, record.get("doubts", ())))
    trace = replace(trace, steps=turns, doubts=doubts, is_run="context" in given[0])
    tools, after = text_of(record, "tools"), text_of(record, "after")
    trace = replace(trace, tools=tools, after=after, cut_off=CUT_OFF in doubts)
    if not all("result" in step.get("signals", ()) for step in given):
        return trace
    scored = []
    for number, (step, own) in enumerate(zip(turns, given, strict=True), 1):
        signals = {name: confidence(value, number) for name, value in own["signals"].items()}
        default = signals.get("choices", signals["result"])
        scored.append(replace(step, confidence=default, signals=signals))
    return replace(trace, steps=tuple(scored), kind="text")
