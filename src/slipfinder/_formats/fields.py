"""A record's parts where the user names them, and what it says beside the model's own text."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._formats.conversation import Conversation, Record
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import question_in
from slipfinder._formats.plain import first_error_of, lower_keys, text_of
from slipfinder._trace.trace import Trace

Fields = Mapping[Any, str | None]  # a JMESPath for each name; None says that there is no such part
_OWN = ("id", "problem", "question", "group", "model", "first_error", "tools")
CONTENT = {"text": "solution", "steps": "steps", "messages": "messages"}  # and our key for each
_MAY_LACK = ("first_error", "scores", "tools", "group", "reference", "passed")
_IDS = (
    *("id", "uuid", "doc_id", "request_id", "custom_id", "trajectory_id", "question_id"),
    *("task_id", "instance_id", "session_id"),
)


def named_parts(record: Record, fields: Fields) -> Json:
    return {name: path and _at(record, name, path) for name, path in fields.items()}


def _at(record: Record, name: str, path: str) -> Any:
    """A key as it stands needs no quotes, whatever it holds."""
    if path in record:
        return record[path]
    import jmespath

    try:
        return jmespath.search(path, record)
    except (jmespath.exceptions.JMESPathError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise SlipfinderError(
            f"the field '{name}': '{path}' is neither a key nor valid JMESPath ({cause})"
        ) from None


def each_named(record: Record, fields: Fields) -> list[Json]:
    """The named parts of each trace.

    Where several texts or runs are found, other lists go with them.
    """
    named = named_parts(record, fields)
    if lacking := [name for name in named if named[name] is None and name not in _MAY_LACK]:
        raise SlipfinderError(
            f"the field '{lacking[0]}' finds nothing at '{fields[lacking[0]]}'; the record's keys "
            f"are: {', '.join(record)[:200]}"
        )
    several, runs = named.get("text"), named.get("messages")
    if isinstance(runs, list) and runs and all(isinstance(each, list) for each in runs):
        several = runs
    if not isinstance(several, list) or not several:
        return [named]
    own = [key for key in named if isinstance(named[key], list) and len(named[key]) == len(several)]
    return [named | {key: named[key][n] for key in own} for n in range(len(several))]


def as_plain_record(record: Record, named: Json) -> Record:
    """The record; or, if the user has named its content, one of our own with just that."""
    if not (content := {key: named[name] for name, key in CONTENT.items() if name in named}):
        return record
    kept, record = (*_OWN, "confidences") if "steps" in content else _OWN, lower_keys(record)
    return {key: record[key] for key in kept if key in record} | content


def with_own_keys(chat: Conversation, record: Record) -> Conversation:
    """Add what any record may say of its trace. `record` has its keys in lower case."""
    name = either(record, *_IDS)
    problem = record["problem"] if isinstance(record.get("problem"), str | int | float) else ""
    if not (problem or chat.problem or any(each.role == "user" for each in chat.messages)):
        problem = question_in(either(record, "problem", "question", "task", "input", "prompt"))
    return replace(
        chat,
        id=chat.id or ("" if name is None else str(name)),
        model=chat.model or text_of(record, "model"),
        problem=str(problem or chat.problem),
        group=text_of(record, "group", chat.group),
        tools=record.get("tools") or chat.tools,
        label=first_error_of(record) or chat.label,
    )


def with_known(trace: Trace, record: Record, named: Json) -> Trace:
    """Add a trace's known answer, its outcome, and other tools' scores."""
    # BIG-Bench Mistake's 'answer' is the model's, so that key comes last.
    usual = either(record, "reference", "reference_solution", "ground_truth", "target", "answer")
    reference = either({**named, "usual": usual}, "reference", "answer", "usual")
    scores = named.get("scores", record.get("scores"))
    scores = {"score": scores} if isinstance(scores, list) else scores
    passed = record["passed"] if isinstance(record.get("passed"), bool) else trace.passed
    return replace(
        trace,
        answer="" if named.get("answer") is None else str(named["answer"]),
        reference="" if reference is None else str(reference),
        scores=json.dumps(scores, default=str) if scores else "",
        passed=_outcome(named["passed"]) if "passed" in named else passed,
    )


def _outcome(value: Any) -> bool | None:
    if value is None:
        return None
    if isinstance(value, int | float) and (value >= 1 or value == 0):
        return bool(value)
    example = (
        "score > `0.5`" if isinstance(value, int | float) else f"status == '{str(value)[:20]}'"
    )
    raise SlipfinderError(
        f"the field 'passed' is {value!r:.40}; it takes true or false, 0, or a number of at least "
        f"1. Give a JMESPath comparison, as in --field {shlex.quote(f'passed={example}')}"
    )
