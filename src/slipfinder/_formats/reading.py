"""From a file to its traces: records, then conversations, then steps."""

import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from slipfinder._errors import SkippedError, SlipfinderError, SlipfinderWarning, suggest
from slipfinder._files import Json
from slipfinder._formats.answers import fields_to_try
from slipfinder._formats.conversation import Conversation, Record, no_turn, refuse_if_failed
from slipfinder._formats.fields import (
    CONTENT,
    as_plain_record,
    each_named,
    named_parts,
    with_known,
    with_own_keys,
)
from slipfinder._formats.files.documents import END_OF_STREAM, Document, guarded
from slipfinder._formats.files.lines import name_of
from slipfinder._formats.files.records import documents_of
from slipfinder._formats.format import Format, Scope
from slipfinder._formats.gathering import Gathered, gathered
from slipfinder._formats.general import GENERAL_FORMATS, MESSAGE_LINES, with_request
from slipfinder._formats.logprobs import without_placeholders
from slipfinder._formats.messages import are_messages
from slipfinder._formats.parts import as_json, parsed
from slipfinder._formats.plain import lower_keys
from slipfinder._formats.raw_accounting import Lost, lost_from
from slipfinder._formats.registry import known_formats, marked_format, users_format
from slipfinder._formats.replies import reply_trace
from slipfinder._formats.spans import Span, conversation_of
from slipfinder._formats.streams import Streams
from slipfinder._formats.turns import has_work, run_trace, task_in
from slipfinder._formats.written_calls import with_written_calls
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace


class UnreadError(SlipfinderError):
    """A record that gives no trace. `run` has no steps, but all else that it says of itself."""

    def __init__(self, cause: SlipfinderError, run: Trace, is_record: bool = True) -> None:
        """Text that cannot even be parsed is no record."""
        super().__init__(str(cause))
        self.cause, self.run, self.is_record = cause, run, is_record

    @property
    def is_skipped(self) -> bool:
        """Whether the record is sound, and only holds no work of a model."""
        return isinstance(self.cause, SkippedError)


# A record that cannot be read comes as its error, so that the caller can go on with the rest.
Reading = tuple[str, Trace | UnreadError]
_MOST_TRIED = 20  # hints
_OUR_OWN = ("located", "recording")
_NOT_READ = (
    "It is not read. Record the agent with 'slipfinder record', or name a reader with --format"
)


class _Read(NamedTuple):
    """A conversation, with the record that it came from and the parts that the user named."""

    place: str
    chat: Conversation | SlipfinderError
    record: Any = None
    named: Json | None = None
    lost: Lost = Lost([], [])


class _UnknownLayoutError(SlipfinderError):
    """A record that a --field may read."""


def read_file(path: Path, settings: TextSettings, name: str | None = None) -> Iterator[Reading]:
    """Each trace with its place, as a stream."""
    name, is_empty = name or name_of(path), True
    for found in read_records(documents_of(path, name), settings):
        is_empty = False
        yield found
    if is_empty:
        raise SlipfinderError(f"{name}: the file holds no trace")


def read_records(
    documents: Iterable[Document], settings: TextSettings, choice: int | None = None
) -> Iterator[Reading]:
    """`choice` keeps only that one of each response's choices, or of a record's answers."""
    for read in _conversations(documents, settings):
        if isinstance(read.chat, SlipfinderError):
            is_record = not isinstance(read.record, SlipfinderError)
            yield read.place, UnreadError(read.chat, _without_steps(read, settings), is_record)
        elif choice in (None, read.chat.sample):
            sample = read.chat.sample
            place = f"{read.place}, choice {sample}" if sample else read.place
            if isinstance(found := guarded(place, _trace, read, settings), SlipfinderError):
                found = UnreadError(found, _without_steps(read, settings))
            yield place, found


def _without_steps(read: _Read, settings: TextSettings) -> Trace:
    """The id, the task and the outcome of a record that gives no trace, as far as it has them."""
    record = read.record if isinstance(read.record, Mapping) else {}
    named: Json = {}
    for name in settings.fields.keys() & {"id", "group", "problem", "passed"}:
        with suppress(SlipfinderError):
            named |= named_parts(record, {name: settings.fields[name]})
    own, named = lower_keys(record), read.named or named
    chat = read.chat if isinstance(read.chat, Conversation) else Conversation()
    with suppress(SlipfinderError):
        chat = with_own_keys(chat, own | named)
    name = (chat.id or read.place) + (f"#{chat.sample}" if chat.sample else "")
    problem = chat.problem or task_in(chat.messages) or settings.problem
    run = Trace(name, (), problem, chat.group, chat.model, passed=chat.passed, place=read.place)
    try:
        return with_known(run, own, named)
    except SlipfinderError:
        return run


def format_named(name: str | None) -> Format | None:
    if name is None:
        return None
    if ":" in name:
        return users_format(name, _of_a_users_format)
    known = known_formats() | {each.name: each for each in (*GENERAL_FORMATS, MESSAGE_LINES)}
    if name.lower() not in known:
        raise SlipfinderError(f"unknown format '{name}'; {suggest(name, [*known, 'module:Class'])}")
    return known[name.lower()]


def _of_a_users_format(plain: Any) -> list[Conversation]:
    chats = _read(Gathered(Document("", plain), marked_format(plain)))
    own = lower_keys(plain) if isinstance(plain, Mapping) else {}
    passed = own.get("passed")
    chats = [replace(chat, passed=passed) if isinstance(passed, bool) else chat for chat in chats]
    return [with_own_keys(chat, own) for chat in chats]


def _conversations(documents: Iterable[Document], settings: TextSettings) -> Iterator[_Read]:
    streams, names_content = Streams[_Read](), bool(settings.fields.keys() & CONTENT)
    records = (
        map(Gathered, documents)
        if names_content
        else gathered(documents, format_named(settings.format))
    )
    lacking, records_read = {name for name, path in settings.fields.items() if path}, 0
    for each in chain(records, [Gathered(Document("", END_OF_STREAM))]):
        place = each.document.place
        if each.document.value is END_OF_STREAM:
            yield from streams.close()
        elif isinstance(found := guarded(place, _with_fields, each, settings), SlipfinderError):
            streams.lose_a_piece()
            if isinstance(found, _UnknownLayoutError):
                found = SlipfinderError(f"{found}. {_hint(each.document.value, settings)}")
            yield _Read(place, found, each.document.value)
        else:
            records_read += 1
            for named in (read.named or {} for read in found):
                lacking -= {name for name in named if named[name] is not None}
            yield from filter(None, (streams.add(read.chat, read) for read in found))
    for name in sorted(lacking) if records_read > 1 else ():  # one record may well lack a part
        said = f"the field '{name}' finds nothing at '{settings.fields[name]}' in any record"
        warnings.warn(said, SlipfinderWarning, stacklevel=1)


def _with_fields(given: Gathered, settings: TextSettings) -> list[_Read]:
    document, found = given.document, list[_Read]()
    if isinstance(document.value, SlipfinderError):
        raise document.value
    if document.refusal and not settings.format:
        raise SlipfinderError(f"{document.refusal}. {_NOT_READ}; for one solution, --format text")
    record = _beside(given)
    searched = {**(document.columns or {}), **record}
    each = each_named(searched, settings.fields) if settings.fields and record else [{}]
    for number, named in enumerate(each):
        plain = as_plain_record(record, named)
        chats = _read(given if plain is record else Gathered(document._replace(value=plain)))
        own = lower_keys(record) | {name: named[name] for name in named.keys() - CONTENT}
        if "first_error" in own and len(chats) > 1:
            raise SlipfinderError("one 'first_error' cannot label several choices or answers")
        for chat in chats:
            chat = with_own_keys(replace(chat, id="") if "id" in named else chat, own)
            if len(each) > 1 and named.get("id") == each[0].get("id"):
                chat.sample = number
            chat.notes += document.notes
            chat.doubts += document.doubts
            is_of_spans = given.format and given.format.scope is Scope.SPANS
            value = [span.record for span in document.value] if is_of_spans else document.value
            found.append(_Read(document.place, chat, value, named))
    if not found or (given.format and given.format.name in _OUR_OWN):
        return found
    chats = [read.chat for read in found if isinstance(read.chat, Conversation)]
    lost = lost_from(given.raw or found[0].record, chats)
    return [read._replace(lost=lost) for read in found]


def _hint(record: Any, settings: TextSettings) -> str:
    """Suggest the first --field options with which all of the record is read, if there are any."""
    for fields in islice(fields_to_try(record), _MOST_TRIED) if isinstance(record, Mapping) else ():
        trying = replace(settings, fields={**settings.fields, **fields})
        reads = guarded(None, _with_fields, Gathered(Document("", record)), trying)
        if not isinstance(reads, list) or not reads or reads[0].lost.work:
            continue
        traces = (guarded(None, _trace, read, trying) for read in reads)
        if all(isinstance(trace, Trace) and not trace.doubts for trace in traces):
            words = (f"--field {shlex.quote(f'{name}={fields[name]}')}" for name in fields)
            return f"Name its parts, as in {' '.join(words)}"
    return f"{_NOT_READ}, or its parts with --field"


def _beside(given: Gathered) -> Record:
    """The record in which to look for an id, a label or a named field."""
    value = given.document.value
    if given.format and given.format.scope is Scope.SPANS:
        return next(
            ({"first_error": s.record["first_error"]} for s in value if "first_error" in s.record),
            {},
        )
    return value if isinstance(value, Mapping) else {}


def _read(given: Gathered) -> list[Conversation]:
    value, own = given.document.value, given.format
    if own and own.scope is Scope.SPANS:
        return _of_spans(value)
    if not own and not isinstance(value, Mapping):
        value = {"messages" if are_messages(value) else "confidences": value}
    if not (own := own or next((each for each in GENERAL_FORMATS if each.matches(value)), None)):
        if value.get("messages", True) in (None, []):
            raise no_turn(value.get("error"))
        refuse_if_failed(value)
        keys = ", ".join(map(str, islice(value, 8))) or "none"
        raise _UnknownLayoutError(f"it has the marks of no known format; its keys are: {keys}")
    return with_request(value, own.read) if own.scope is Scope.RESPONSE else own.read(value)


def _of_spans(spans: list[Span]) -> list[Conversation]:
    if (chat := conversation_of(spans)).replies:
        return [chat]
    root = min(spans, key=lambda span: bool(span.parent))  # a graph may have logged only that
    with suppress(SlipfinderError):
        plain = {"id": root.run, "input": parsed(root.asked), "output": parsed(root.said)}
        if "run_type" in root.record:
            return [with_own_keys(each, plain) for each in _read(Gathered(Document("", plain)))]
    if len(spans) == 1 and root.names_a_chat:
        raise SkippedError("it is no model's generation")
    raise SlipfinderError(
        f"no span of {root.run} holds a model's messages; turn on the capture of their content"
    )


def _trace(read: _Read, settings: TextSettings) -> Trace:
    chat = read.chat
    assert isinstance(chat, Conversation)
    chat = chat if chat.trace else with_written_calls(chat)
    for reply in chat.replies:  # only now, since a stream's tokens come one by one
        reply.tokens = without_placeholders(reply.tokens)
        reply.thinking_tokens = without_placeholders(reply.thinking_tokens)
    if chat.trace:
        trace = replace(chat.trace, problem=chat.trace.problem or chat.problem or settings.problem)
    elif not chat.replies or not (chat.how_to_ask or any(map(has_work, chat.replies))):
        raise no_turn("; ".join(chat.notes))
    elif chat.is_run or (settings.split == "turns" and len(chat.messages) > 1):
        trace = run_trace(chat, settings)
    else:
        trace = reply_trace(chat, settings)
    name, lost = trace.id or chat.id or read.place, read.lost
    # A user who has named the model's work knows what the rest is.
    is_doubted = lost.work and not settings.fields.keys() & CONTENT
    unread = [f"Some of it was not read: {'; '.join(lost.work)}."] if is_doubted else []
    trace = replace(
        trace,
        id=f"{name}#{chat.sample}" if chat.sample else name,
        group=trace.group or chat.group,
        model=trace.model or chat.model,
        label=chat.label(trace.steps) if chat.label else trace.label,
        tools=as_json(chat.tools or None),
        passed=chat.passed,
        doubts=(*trace.doubts, *chat.doubts, *unread),
        left_out=tuple(dict.fromkeys([*trace.left_out, *lost.work, *lost.bookkeeping])),
        notes=(*trace.notes, *chat.notes),
        failed=settings.failed,
        record=read.record,
    )
    record = lower_keys(read.record) if isinstance(read.record, Mapping) else {}
    return with_known(trace, record, read.named or {})
