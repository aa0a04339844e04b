"""What `locate --json` printed, or a page saved.

With its signals, a step is what it was in the log.
"""

import math
from dataclasses import replace

from slipfinder._formats.conversation import Conversation, Record
from slipfinder._formats.format import Format, has
from slipfinder._formats.plain import confidence, of_confidences, steps_in, text_of
from slipfinder._trace.trace import CUT_OFF, Kind, Source, Step, Trace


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
    return [Conversation(trace=trace, passed=record.get("passed"))]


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
