"""Steps and labels as a record gives them, as in `{"confidences": [0.97, 0.41],
"first_error": 2}`.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError, check_version
from slipfinder._files import Json
from slipfinder._formats.conversation import Labeller, Record
from slipfinder._trace.trace import MOST_STEPS, Label, Step, Trace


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


def label_in(record: Record, steps: int) -> Label:
    """The record's `first_error`, with its source, so that a guess never passes for a label."""
    given = record["first_error"]
    first = None if given is None else step_number(given, "first_error", steps)
    return sourced(Label.from_first_error(first, steps), record)


def sourced(label: Label, record: Record) -> Label:
    if "export_version" in record:
        check_version(record["export_version"], 1, "this export")
    return replace(label, source=text_of(record, "label_source", "user"))


def label_keys(label: Label | None) -> Json:
    """The keys that carry a label in a record, as `label_in` reads them."""
    if not (label and label.judges_steps):
        return {}
    source = {} if label.source == "user" else {"label_source": label.source}
    return {"first_error": label.first_error, **source}


def first_error_of(record: Record) -> Labeller | None:
    return (lambda steps: label_in(record, len(steps))) if "first_error" in record else None


def of_confidences(record: Record, has_gaps: bool = False) -> Trace:
    values = steps_in(record, "confidences")
    texts = [""] * len(values) if record.get("steps") is None else steps_in(record, "steps")
    if len(texts) != len(values):
        raise SlipfinderError(f"there are {len(values)} confidences for {len(texts)} steps")
    steps = tuple(
        Step("" if text is None else str(text), confidence(value, number, has_gaps))
        for number, (text, value) in enumerate(zip(texts, values, strict=True), 1)
    )
    return Trace("", steps)


def of_texts(texts: Any) -> Trace:
    """Steps that come as text alone."""
    texts = steps_in({"steps": texts}, "steps")
    if not all(isinstance(text, str) for text in texts):
        raise SlipfinderError("'steps' should be a list of texts, with 'confidences' beside it")
    if not any(texts):
        raise SlipfinderError("its steps hold no text")
    steps = (Step(text, lead="\n\n" if number else "") for number, text in enumerate(texts))
    return Trace("", tuple(steps), kind="unscored")


def lower_keys(record: Record) -> Json:
    return {str(key).strip().lower(): value for key, value in record.items()}
