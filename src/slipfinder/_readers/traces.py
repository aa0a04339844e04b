"""Recognise each record's format by its content, and read it."""

import shlex
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from slipfinder._errors import SkippedError, SlipfinderError, SlipfinderWarning
from slipfinder._readers.answers import answers_in, likely_path
from slipfinder._readers.archive import is_archive, read_archive
from slipfinder._readers.beside import fanned_out, informed, with_fields
from slipfinder._readers.documents import END_OF_STREAM, Document, guarded, is_json, read_documents
from slipfinder._readers.gathering import gathered
from slipfinder._readers.layouts import solutions_in
from slipfinder._readers.parquet import is_parquet, read_parquet
from slipfinder._readers.plain import located_trace, plain_trace
from slipfinder._readers.replies import reply_trace
from slipfinder._readers.reply import Reply
from slipfinder._readers.runs.chats import chat_trace, earlier_replies
from slipfinder._readers.runs.stores import GATHERED, conversation_in, with_answer
from slipfinder._readers.runs.turns import run_trace
from slipfinder._readers.source import name_of, read_lines
from slipfinder._readers.streams import Streams
from slipfinder._readers.study import study_trace
from slipfinder._readers.table import HEADER_WITHIN, find_header, is_table, read_cells, read_table
from slipfinder._readers.wrapped import logged_replies
from slipfinder._readers.written import lower_keys, written
from slipfinder._text.steps import TextSettings
from slipfinder._trace import Trace

# A record that cannot be read comes as its error, so that the caller can go on with the rest.
Found = tuple[str, Trace | SlipfinderError]
_KNOWN, _EARLIER = "\0known", "\0earlier"  # keys that no user's record has


def read_file(path: Path, settings: TextSettings, name: str | None = None) -> Iterator[Found]:
    """Each record with its place, as a stream."""
    name, empty = name or name_of(path), True
    for found in read_records(documents_of(path, name), settings):
        empty = False
        yield found
    if empty:
        raise SlipfinderError(f"{name}: the file holds no trace")


def documents_of(path: Path, name: str | None = None) -> Iterator[Document]:
    name = name or name_of(path)
    if is_archive(path):
        return read_archive(path, name)
    if is_parquet(path):
        return _rows(path, name)
    lines = enumerate(read_lines(path), 1)
    return _documents(name, dropwhile(lambda line: not line[1].strip(), lines))


def _rows(path: Path, name: str) -> Iterator[Document]:
    """A record in each row, or else a table with a row per step."""
    rows = read_parquet(path, name)
    head = list(islice(rows, 1))
    if head and is_table(head[0].value):
        yield from read_cells(name, [row.value for row in chain(head, rows)])
    else:
        yield from chain(head, rows)


def _documents(name: str, lines: Iterator[tuple[int, str]]) -> Iterator[Document]:
    head = list(islice(lines, 1))
    if not is_json(head):
        head += islice(lines, HEADER_WITHIN - 1)
    if not head or is_json(head):
        yield from read_documents(name, chain(head, lines))
    elif header := find_header(head):
        yield from read_table(name, chain(head[header[0] :], lines), separator=header[1])
    else:
        yield Document(name, {"solution": "".join(line for _, line in chain(head, lines))})


def read_records(
    documents: Iterable[Document], settings: TextSettings, choice: int | None = None
) -> Iterator[Found]:
    """`choice` keeps only that one of each response's choices, or of a record's answers."""
    depths: Counter[int] = Counter()
    streams = Streams()
    names_content = settings.fields.keys() & {"text", "steps", "messages"}
    whole_records = documents if names_content else gathered(documents)
    for place, value in chain(whole_records, [Document("", END_OF_STREAM)]):
        if value is END_OF_STREAM:
            whole = streams.close()
        elif isinstance(
            found := guarded(place, _read_record, value, place, settings, depths), list
        ):
            whole = list(filter(None, (streams.add(place, piece) for piece in found)))
        elif isinstance(found, SlipfinderError):
            streams.lose_a_piece()
            yield place, found
            continue
        else:
            yield from ((place, each) for n, each in enumerate(found) if choice in (None, n))
            continue
        for began, reply in sorted(whole, key=lambda begun: begun[1].choice):
            if choice in (None, reply.choice):
                where = began + f", choice {reply.choice}" * bool(reply.choice)
                yield where, guarded(where, _of_reply, reply, began, settings)


def _of_reply(reply: Reply, place: str, settings: TextSettings) -> Trace:
    trace = informed(reply_trace(reply, place, settings), reply.added.get(_KNOWN, {}), settings)
    return replace(trace, left_out=(*trace.left_out, *reply.added.get(_EARLIER, ())))


def _read_record(
    value: Any, place: str, settings: TextSettings, depths: Counter[int]
) -> tuple[Trace, ...] | list[Reply]:
    if several := fanned_out(value, settings):
        own = (_read_record(each, place, as_named, depths) for each, as_named in several)
        return tuple(trace for traces in own for trace in traces if isinstance(trace, Trace))
    value, known = with_fields(value, settings)
    if isinstance(found := _recognise(value, place, settings, depths), list):
        named = {"id": value["id"]} if "id" in settings.fields else {}
        named |= {_KNOWN: known} if any(part is not None for part in known.values()) else {}
        return [replace(each, added={**each.added, **named}) for each in found]
    return tuple(informed(trace, known, settings) for trace in found)


def _recognise(
    value: Any, place: str, settings: TextSettings, depths: Counter[int]
) -> tuple[Trace, ...] | list[Reply]:
    if isinstance(value, SlipfinderError):
        raise value
    if not isinstance(value, dict):
        return (plain_trace({"confidences": value}, place),)
    record = lower_keys(value)
    if "confidences" in record:
        return (plain_trace(record, place),)
    if {"suspect", "steps"} <= record.keys():
        return (located_trace(record, place),)
    if not (chat := conversation_in(record)):
        return _of_one_reply(value, place, settings, depths, ())
    if chat.is_run or settings.split == "turns":
        return (run_trace(with_answer(record, chat), record, place, settings),)
    if GATHERED in record or (chat.messages[-1].role == "agent" and not _has_own_answer(value)):
        return (chat_trace(chat, record, place, settings),)
    return _of_one_reply(value, place, settings, depths, earlier_replies(len(chat.replies)))


def _has_own_answer(value: Any) -> bool:
    """Beside a conversation, which then is only what the model was asked."""
    return logged_replies(value) is not None or bool(answers_in(lower_keys(value)))


def _of_one_reply(
    value: Any, place: str, settings: TextSettings, depths: Counter[int], earlier: tuple[str, ...]
) -> tuple[Trace, ...] | list[Reply]:
    record = lower_keys(value)
    if (replies := logged_replies(value)) is not None:
        more = {_EARLIER: earlier} if earlier else {}
        return [replace(each, added={**each.added, **more}) for each in replies]
    if "n_local_errors" in record:
        depths[len(record["steps"])] += 1
        return (study_trace(record, depths[len(record["steps"])] - 1),)
    if "steps" in record and "logprobs" in record:
        raise SlipfinderError(
            "give each step's probability under 'confidences': exp() of its logprob"
        )
    if solutions := solutions_in(record):
        traces = (written(each, place, settings) for each in solutions)
        return tuple(replace(trace, left_out=(*trace.left_out, *earlier)) for trace in traces)
    raise SlipfinderError(
        "neither a model's response, bare or under 'response', nor a trace with 'confidences' or "
        f"'steps'; its keys are: {', '.join(islice(value, 8)) or 'none'}. "
        f"Name its parts, as in --field {shlex.quote(f'text={likely_path(value)}')}"
    )


def read_labelled(
    path: Path, name: str | None = None, settings: TextSettings | None = None
) -> list[Trace]:
    return labelled(read_file(path, settings or TextSettings(), name))[0]


def labelled(read: Iterable[Found]) -> tuple[list[Trace], int]:
    """Those with a label, and the number without. Any fault stops it: figures would hide one."""
    records, unlabelled, guesses = [], [], 0
    for place, found in read:
        if isinstance(found, SkippedError):
            warnings.warn(f"{found}; it is skipped", SlipfinderWarning, stacklevel=2)
        elif isinstance(found, SlipfinderError):
            raise found
        elif found.label and found.label.is_guess:
            guesses += 1
        elif found.label:
            records.append(found)
        else:
            unlabelled.append(place)
    if guesses:
        message = f"{guesses:,} labels are only a localizer's guesses, which count as no labels"
        if not records:
            raise SlipfinderError(message)
        warnings.warn(message, SlipfinderWarning, stacklevel=2)
    if not records:
        raise SlipfinderError(
            f"{''.join(unlabelled[:1]) or 'the input'}: no label; add 'first_error': the first "
            "wrong step from 1, or null for a clean trace"
        )
    if unlabelled:
        total = len(records) + len(unlabelled)
        message = f"{len(unlabelled):,} of {total:,} traces have no label, and are left out"
        warnings.warn(
            f"{message}; the first is at {unlabelled[0]}", SlipfinderWarning, stacklevel=2
        )
    return records, len(unlabelled) + guesses
