"""OpenTelemetry's spans of model calls, by the GenAI conventions or by OpenInference.

They come as OTLP, or as Jaeger, Tempo, Phoenix, MLflow or the TRAIL benchmark export them.
"""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from slipfinder._files import Json
from slipfinder._formats.conversation import Record
from slipfinder._formats.format import Format, Scope, holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.parts import parsed
from slipfinder._formats.spans import Span, kind_of_span, seconds

# OpenInference's lists, whose items may have dotted keys too.
_OF_DOTTED_KEYS = (".input_messages", ".output_messages", "message.tool_calls", "message.contents")
_PREFIXES = ("gen_ai", "llm", "openinference", "mlflow")
_CHILDREN = (
    *("resourceSpans", "scopeSpans", "spans", "child_spans"),
    *("batches", "instrumentationLibrarySpans"),  # Tempo
    "data",  # Jaeger, Phoenix and MLflow
)
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")


def _raw_spans(record: Any) -> Iterator[Record]:
    """Each span in a record, which may be one itself."""
    if isinstance(record, list):
        yield from (span for child in record for span in _raw_spans(child))
    elif isinstance(record, Mapping):
        if _is_span(usual := _in_usual_layout(record)):
            yield usual
        yield from (span for key in _CHILDREN if key in record for span in _raw_spans(record[key]))


def _in_usual_layout(record: Record) -> Any:
    """A tracer's own export, with the keys that `_span` reads."""
    if "context.trace_id" in record:  # a row of Phoenix's table
        return _tree(record)
    if holds(record, "traceID", "spanID", "tags"):  # Jaeger's
        return {
            "traceId": record["traceID"],
            "spanId": record["spanID"],
            "parentSpanId": _at(next(iter(record.get("references") or ()), None), "spanID"),
            "start_time": record.get("startTime"),
            "name": record.get("operationName"),
            "attributes": {tag["key"]: tag.get("value") for tag in record["tags"] or ()},
        }
    if "span_attributes" in record:  # TRAIL's
        return {**record, "attributes": record["span_attributes"], "name": record.get("span_name")}
    if "startTimeUnixNano" in record:  # OTLP omits what is empty
        return {"attributes": [], **record}
    return record


def _ids(span: Record) -> Any:
    return span["context"] if isinstance(span.get("context"), Mapping) else span


def _is_span(record: Record) -> bool:
    attributes = record.get("attributes")
    if attributes is None or not either(_ids(record), "traceId", "trace_id"):
        return False
    is_named = isinstance(attributes, Mapping) and any(k.startswith(_PREFIXES) for k in attributes)
    return is_named or bool(record.keys() & {"spanId", "span_id", "span_kind", *_STARTS[:3]})


def _span(record: Record) -> Span:
    own, ids = _attributes(record), _ids(record)
    otel, llm = own.get("gen_ai", {}), own.get("llm", {})
    kind = _at(otel, "operation", "name") or _at(own, "openinference", "span", "kind")
    has_reply = llm.get("output_messages") or otel.get("completion")
    span = Span(
        run=str(either(ids, "traceId", "trace_id")),
        id=str(either(ids, "spanId", "span_id", "id") or ""),
        parent=str(either(record, "parentSpanId", "parent_span_id", "parent_id") or ""),
        start=seconds(either(record, *_STARTS)),
        kind=kind_of_span(kind or record.get("span_kind")) or ("model" if has_reply else ""),
        name=_at(otel, "agent", "name") or _at(otel, "tool", "name") or record.get("name") or "",
        asked=_at(otel, "input", "messages")
        or llm.get("input_messages")
        or otel.get("prompt")
        or _at(own, "input", "value"),
        said=_output_messages(otel)
        or _at(otel, "tool", "call", "result")
        or llm.get("output_messages")
        or otel.get("completion")
        or _at(own, "output", "value"),
        system=parsed(otel.get("system_instructions")),
        tools=_at(otel, "tool", "definitions") or llm.get("tools"),
        error=_error(record),
        record=record,
    )
    return _of_mlflow(span, own["mlflow"]) if holds(own.get("mlflow"), "spanType") else span


def _of_mlflow(span: Span, attributes: Record) -> Span:
    """Its attributes are JSON in strings, and its ids are in base64 where its pages show hex."""

    def value(key: str) -> Any:
        with suppress(ValueError, TypeError):
            return json.loads(attributes[key]) if key in attributes else None
        return attributes[key]

    def shown(span_id: str) -> str:
        return base64.b64decode(span_id).hex() if span_id.endswith("=") else span_id

    return span._replace(
        run=value("traceRequestId") or span.run,
        id=shown(span.id),
        parent=shown(span.parent),
        kind=kind_of_span(value("spanType")),
        asked=value("spanInputs"),
        said=value("spanOutputs"),
    )


def _output_messages(otel: Record) -> Any:
    """Where there are several reasons to end, each message is a choice and not a turn."""
    given = _at(otel, "output", "messages")
    ends = parsed(_at(otel, "response", "finish_reasons"))
    is_several = isinstance(ends, list) and len(ends) > 1 and isinstance(parsed(given), list)
    return {"choices": parsed(given)} if is_several else given


def _error(record: Record) -> Any:
    """OpenTelemetry describes a status only if it is an error."""
    described = _at(record, "status", "message") or _at(record, "status", "description")
    return described or either(record, "error", "status_message")


def _at(tree: Any, *keys: str) -> Any:
    for key in keys:
        tree = tree.get(key) if isinstance(tree, Mapping) else None
    return tree


def _attributes(span: Record) -> Any:
    """A span's attributes as a tree, with those of its events, where the messages may be."""
    dotted: Json = {}
    events = span["events"] if isinstance(span.get("events"), list) else ()
    for holder in (*events, span):
        given = parsed(_at(holder, "attributes")) or {}
        dotted |= _untyped({"kvlistValue": {"values": given}}) if isinstance(given, list) else given
    return _tree(dotted)


def _tree(dotted: Record) -> Any:
    """Dotted keys as a tree, in which numbered ones are lists."""
    tree: Json = {}
    for key, value in dotted.items():
        if isinstance(value, list) and key.endswith(_OF_DOTTED_KEYS):
            value = [_tree(each) if isinstance(each, Mapping) else each for each in value]
        *path, last = key.split(".")
        node = tree
        for name in path:
            if not isinstance(node.get(name), dict):
                node[name] = {}
            node = node[name]
        node.setdefault(last, value)
    return _listed(tree)


def _untyped(value: Record) -> Any:
    """OTLP wraps each value in the name of its type."""
    kind, inner = next(iter(value.items()), ("", None))
    if kind == "arrayValue" and inner:
        return [_untyped(each) for each in inner.get("values", ())]
    if kind == "kvlistValue" and inner:
        return {each["key"]: _untyped(each.get("value", {})) for each in inner.get("values", ())}
    return inner


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() for key in node):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(value) for key, value in node.items()}


FORMATS = [
    Format(
        "opentelemetry",
        lambda record: next(_raw_spans(record), None),
        lambda record: list(map(_span, _raw_spans(record))),
        Scope.SPANS,
    )
]
