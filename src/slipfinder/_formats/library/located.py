"""What `locate --json` or `bisect --json` printed, or a page saved.

With its signals, a step is what it was in the log.
"""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

from slipfinder._errors import NoTurnError, SkippedError
from slipfinder._files import Json
from slipfinder._formats.conversation import Conversation, Record
from slipfinder._formats.format import Format, holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.plain import confidence, of_confidences, step_number, steps_in, text_of
from slipfinder._trace.trace import CUT_OFF, Finding, Kind, Source, Step, Trace

_COLUMN = re.compile(r"((?:[\w.]+:)?\w+)\.(.+)")  # a check, which may be a module's, and its number


class Conclusion(NamedTuple):
    """What a line says of its trace, and of the suspect step."""

    verdict: str
    suspect: int | None
    chance: float | None  # that the suspect is the step
    text: str
    calls: tuple[str, ...]
    source: Source | None
    reason: str
    category: str
    blame: str
    fix: str
    saw_answer: bool
    is_bisected: bool  # so it was picked for having failed


def is_located(record: Any) -> bool:
    return holds(record, "suspect", "steps")


def conclusion_in(line: Record) -> Conclusion:
    suspect = line["suspect"]
    suspect = None if suspect is None else step_number(suspect, "suspect", len(line["steps"]))
    step = line["steps"][suspect - 1] if suspect else {}
    return Conclusion(
        verdict=line["verdict"],
        suspect=suspect,
        chance=either(step, "p_decisive", "p_first_slip"),
        text=text_of(step, "text"),
        calls=tuple(step.get("calls") or ()),
        source=_source(step),
        reason=text_of(line, "reason"),
        category=text_of(line, "category"),
        blame=text_of(line, "blame"),
        fix=text_of(line, "fix"),
        saw_answer=bool(line.get("saw_answer")),
        is_bisected="replays" in line,
    )


def _source(step: Record) -> Source | None:
    return Source(**step["source"]) if step.get("source") else None


def _read(record: Record) -> list[Conversation]:
    return [Conversation(trace=trace_in(record), passed=record.get("passed"))]


def trace_in(record: Record) -> Trace:
    if record["steps"] == [] and record.get("doubts"):
        kind_of_gap = (
            NoTurnError if record.get("category") == NoTurnError.category else SkippedError
        )
        raise kind_of_gap(f"it was not judged: {record['doubts'][0]}")
    given = steps_in(record, "steps")
    texts, values = [step["text"] for step in given], [step.get("confidence") for step in given]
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
    return trace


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
        name = min(findings, key=lambda name: findings[name].trust)
        why: Json = {
            key: text_of(record, key) for key in ("reason", "category", "quote", "blame", "fix")
        }
        findings[name] = findings[name]._replace(**why)
    return findings


def _step(step: Step, given: Record, number: int, has_signals: bool) -> Step:
    step = replace(
        step,
        lead="\n\n" if number > 1 and math.isnan(step.confidence) else "",
        agent=text_of(given, "agent"),
        context=text_of(given, "context"),
        calls=tuple(given.get("calls", ())),
        source=_source(given),
    )
    if not has_signals:
        return step
    signals = {name: confidence(value, number) for name, value in given["signals"].items()}
    return replace(step, confidence=signals.get("choices", signals["result"]), signals=signals)


FORMATS = [Format("located", is_located, _read)]
