"""What `locate --json` printed, or a page saved.

With its signals, a step is what it was in the log.
"""

import math
import re
from dataclasses import replace

from slipfinder._files import Json
from slipfinder._formats.conversation import Conversation, Record
from slipfinder._formats.format import Format, has
from slipfinder._formats.plain import confidence, of_confidences, steps_in, text_of
from slipfinder._trace.trace import CUT_OFF, Finding, Kind, Source, Step, Trace

_COLUMN = re.compile(r"((?:[\w.]+:)?\w+)\.(.+)")  # a check, which may be a module's, and its number


def _read(record: Record) -> list[Conversation]:
    given = steps_in(record, "steps")
    texts, values = ([step[key] for step in given] for key in ("text", "confidence"))
    steps = of_confidences({"steps": texts, "confidences": values}, has_gaps=True).steps
    has_signals = all("result" in step.get("signals", ()) for step in given)
    kind: Kind = "text" if has_signals else "unscored" if set(values) == {None} else "plain"
    numbered = enumerate(zip(steps, given, strict=True), 1)
    doubts = tuple(map(str, record.get("doubts", ())))
    trace = Trace(
        "",
        tuple(_step(step, own, number, has_signals) for number, (step, own) in numbered),
        kind=kind,
        doubts=doubts,
        is_run=record.get("is_run", "context" in given[0]),
        after=text_of(record, "after"),
        cut_off=CUT_OFF in doubts,
    )
    if record.get("method") == "checked":
        steps = tuple(
            replace(step, checks=_findings(record, n)) for n, step in enumerate(trace.steps, 1)
        )
        trace = replace(trace, steps=steps, was_checked=True)
    return [Conversation(trace=trace, passed=record.get("passed"))]


def _findings(record: Record, number: int) -> dict[str, Finding]:
    """What each check said of a step. A probe's numbers came from a fit, and are left out."""
    numbers: dict[str, dict[str, float]] = {}
    for column, value in record["steps"][number - 1].get("checks", {}).items():
        if (parts := _COLUMN.fullmatch(column)) and parts[1] != "probe":
            numbers.setdefault(parts[1], {})[parts[2]] = confidence(value, number)
    flags: Json = {
        "saw_answer": bool(record.get("saw_answer")),
        "recovered": number in record.get("recovered", ()),
    }
    findings = {name: Finding(own)._replace(**flags) for name, own in numbers.items()}
    if findings and number == record["suspect"]:
        name = min(numbers, key=lambda name: max(numbers[name].values()))
        why: Json = {
            key: text_of(record, key) for key in ("reason", "category", "quote", "blame", "fix")
        }
        findings[name] = findings[name]._replace(**why)
    return findings


def _step(step: Step, given: Record, number: int, has_signals: bool) -> Step:
    source = given.get("source")
    step = replace(
        step,
        lead="\n\n" if number > 1 and math.isnan(step.confidence) else "",
        agent=text_of(given, "agent"),
        context=text_of(given, "context"),
        calls=tuple(given.get("calls", ())),
        source=Source(**source) if source else None,
    )
    if not has_signals:
        return step
    signals = {name: confidence(value, number) for name, value in given["signals"].items()}
    return replace(step, confidence=signals.get("choices", signals["result"]), signals=signals)


FORMATS = [Format("located", has("suspect", "steps"), _read)]
