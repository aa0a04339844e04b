"""The stores of traces that have a schema of their own: Langfuse, LangSmith and Weave."""

from itertools import chain
from typing import Any

from slipfinder._formats.conversation import Record
from slipfinder._formats.format import Format, Scope, has, holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.registry import marked_format
from slipfinder._formats.spans import Span, kind_of_span, seconds

_OBSERVATIONS = ("GENERATION", "SPAN", "EVENT", "TOOL", "AGENT", "CHAIN", "RETRIEVER", "GUARDRAIL")


def _is_observation(record: Any) -> bool:
    return (
        holds(record, "type")
        and record["type"] in _OBSERVATIONS
        and bool(record.keys() & {"traceId", "startTime", "output"})
    )


def _observations(record: Record) -> list[Record]:
    """The record itself, or those of a trace or a page of results."""
    listed = either(record, "observations", "data")
    return list(filter(_is_observation, listed if isinstance(listed, list) else [record]))


def _langfuse(record: Record) -> list[Span]:
    return [
        Span(
            run=str(either(each, "traceId", "id") or id(each)),
            id=str(each.get("id") or ""),
            parent=str(each.get("parentObservationId") or ""),
            start=seconds(each.get("startTime")),
            kind=kind_of_span(each["type"]),
            name=each.get("name") or "",
            asked=each.get("input"),
            said=each.get("output"),
            error=each.get("statusMessage") if each.get("level") == "ERROR" else None,
            record=each,
            names_a_chat=True,
        )
        for each in _observations(record)
    ]


def _langsmith(record: Record) -> list[Span]:
    span = Span(
        run=str(either(record, "trace_id", "id")),
        id=str(record.get("id") or ""),
        parent=str(record.get("parent_run_id") or ""),
        start=seconds(record.get("start_time")),
        kind=kind_of_span(record["run_type"]),
        name=record.get("name") or "",
        asked=record["inputs"],
        said=record.get("outputs"),
        error=record.get("error"),
        record=record,
    )
    children = (
        _langsmith({"trace_id": span.run, **each}) for each in record.get("child_runs") or ()
    )
    return [span, *chain.from_iterable(children)]


def _weave(call: Record) -> list[Span]:
    """A call has no kind. It is a model's if it gives a model's response, and else a function's."""
    output = call.get("output")
    is_models = marked_format(output, Scope.RESPONSE) or holds(call["inputs"], "model", "messages")
    span = Span(
        run=str(call["trace_id"]),
        id=str(call["id"]),
        parent=str(call.get("parent_id") or ""),
        start=seconds(call.get("started_at")),
        kind="model" if is_models else "function" if call.get("parent_id") else "",
        name=call["op_name"].rpartition("/")[2].partition(":")[0],
        asked=call["inputs"],
        said=output,
        error=call.get("exception"),
        record=call,
    )
    return [span]


FORMATS = [
    Format("langfuse", _observations, _langfuse, Scope.SPANS),
    Format("langsmith", has("run_type", "inputs"), _langsmith, Scope.SPANS),
    Format("weave", has("op_name", "trace_id", "inputs"), _weave, Scope.SPANS),
]
