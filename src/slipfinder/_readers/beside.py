"""A record's parts as the user names them, and what it knows beside the model's own text."""

import json
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._grading.answers import grade
from slipfinder._readers.fields import named_parts
from slipfinder._readers.logprobs import either
from slipfinder._readers.written import lower_keys
from slipfinder._text.steps import TextSettings
from slipfinder._trace import Trace, joined

_OWN = ("id", "problem", "question", "group", "model", "first_error", "tools")
_CONTENT = {"text": "solution", "steps": "steps", "messages": "messages"}  # and our key for each
_MAY_LACK = ("first_error", "scores", "tools", "group", "reference")
_GRADES = {True: "it is right", False: "it is wrong", None: "its own could not be read"}


def fanned_out(value: Any, settings: TextSettings) -> list[tuple[Json, TextSettings]]:
    """Where `text` finds a list, a record for each text, with its own item of any list as long."""
    named = named_parts(value, settings.fields) if isinstance(value, dict) else {}
    if not isinstance(texts := named.get("text"), list):
        return []
    record = {key: part for key, part in lower_keys(value).items() if key in _OWN} | named
    as_named = replace(settings, fields={name: name for name in named})
    own = {key for key in named if isinstance(named[key], list) and len(named[key]) == len(texts)}
    return [
        (record | {key: named[key][n] for key in own} | {"sample": n * ("id" not in own)}, as_named)
        for n in range(len(texts))
    ]


def with_fields(value: Any, settings: TextSettings) -> tuple[Any, Json]:
    """The record as the readers are to take it, and what `informed` takes."""
    if not isinstance(value, dict):
        return value, {}
    named, record = named_parts(value, settings.fields), lower_keys(value)
    for name in named.keys() - _MAY_LACK:
        if named[name] is None:
            raise SlipfinderError(
                f"the field '{name}' finds nothing at '{settings.fields[name]}'; the record's keys "
                f"are: {', '.join(value)[:200]}"
            )
    if content := {key: named[name] for name, key in _CONTENT.items() if name in named}:
        kept = (*_OWN, "confidences" if "steps" in content else "sample")
        value = {key: record[key] for key in kept if key in record} | content
    value = value | {name: named[name] for name in _OWN if name in named}
    # BIG-Bench Mistake's 'answer' is the model's, so that key comes last.
    usual = either(record, "reference", "reference_solution", "ground_truth", "target", "answer")
    reference = either(named, "reference", "answer")
    scores = named.get("scores", record.get("scores"))
    return value, {
        "reference": usual if reference is None else reference,
        "scores": {"score": scores} if isinstance(scores, list) else scores,
        "answer": named.get("answer"),
    }


def informed(trace: Trace, known: Json, settings: TextSettings) -> Trace:
    """It is graded only if the user has named its answer."""
    failed, notes = settings.failed, trace.notes
    if known.get("answer") is not None:
        is_right = grade(trace.text or joined(trace.steps), known["answer"])
        failed |= is_right is False
        notes += (f"Graded against the known answer: {_GRADES[is_right]}.",)
    reference, scores = known.get("reference"), known.get("scores")
    return replace(
        trace,
        failed=failed,
        notes=notes,
        is_graded=known.get("answer") is not None,
        answer="" if known.get("answer") is None else str(known["answer"]),
        reference="" if reference is None else str(reference),
        scores=json.dumps(scores, default=str) if scores else "",
    )
