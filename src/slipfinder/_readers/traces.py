"""Recognise each record's format by its content, and read it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._readers.documents import END_OF_STREAM, Document, is_json, read_documents
from slipfinder._readers.plain import plain_trace
from slipfinder._readers.providers import Reply
from slipfinder._readers.replies import reply_trace
from slipfinder._readers.source import name_of, read_lines
from slipfinder._readers.streams import Streams
from slipfinder._readers.study import study_trace
from slipfinder._readers.table import HEADER_WITHIN, find_header, read_table
from slipfinder._readers.wrapped import logged_replies
from slipfinder._readers.written import lower_keys, written
from slipfinder._text.steps import TextSettings
from slipfinder._trace import Trace

# A record that cannot be read comes as its error, so that the caller can go on with the rest.
Found = tuple[str, Trace | SlipfinderError]


def read_file(path: Path, settings: TextSettings, name: str | None = None) -> Iterator[Found]:
    """Each record with its place, as a stream."""
    name, empty = name or name_of(path), True
    lines = dropwhile(lambda line: not line[1].strip(), enumerate(read_lines(path), 1))
    for found in read_records(_documents(name, lines), settings):
        empty = False
        yield found
    if empty:
        raise SlipfinderError(f"{name}: the file holds no trace")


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
    """`choice` keeps only that one of each response's choices. Any other record is choice 0."""
    depths: Counter[int] = Counter()
    streams = Streams()
    for place, value in chain(documents, [Document("", END_OF_STREAM)]):
        if value is END_OF_STREAM:
            whole = streams.close()
        elif isinstance(found := _guarded(place, _recognise, value, place, settings, depths), list):
            whole = list(filter(None, (streams.add(place, piece) for piece in found)))
        else:
            if isinstance(found, SlipfinderError):
                streams.lose_a_piece()
            if not choice or isinstance(found, SlipfinderError):
                yield place, found
            continue
        for began, reply in sorted(whole, key=lambda begun: begun[1].choice):
            if choice in (None, reply.choice):
                where = began + f", choice {reply.choice}" * bool(reply.choice)
                yield where, _guarded(where, reply_trace, reply, began, settings)


def _guarded(place: str, read: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except SlipfinderError as error:
        return SlipfinderError(f"{place}: {error}")
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        return SlipfinderError(f"{place}: a malformed record: {cause}")


def _recognise(
    value: Any, place: str, settings: TextSettings, depths: Counter[int]
) -> Trace | list[Reply]:
    if isinstance(value, SlipfinderError):
        raise value
    if not isinstance(value, dict):
        return plain_trace({"confidences": value}, place)
    record = lower_keys(value)
    if "confidences" in record:
        return plain_trace(record, place)
    if (replies := logged_replies(value)) is not None:
        return replies
    if "n_local_errors" in record:
        depths[len(record["steps"])] += 1
        return study_trace(record, depths[len(record["steps"])] - 1)
    if "steps" in record and "logprobs" in record:
        raise SlipfinderError(
            "give each step's probability under 'confidences': exp() of its logprob"
        )
    if "steps" in record or "solution" in record:
        return written(record, place, settings)
    raise SlipfinderError(
        "neither a model's response, bare or under 'response', nor a trace with 'confidences' or "
        f"'steps'; its keys are: {', '.join(islice(value, 8)) or 'none'}"
    )


def read_labelled(
    path: Path, name: str | None = None, settings: TextSettings | None = None
) -> list[Trace]:
    return labelled(read_file(path, settings or TextSettings(), name))


def labelled(read: Iterable[Found]) -> list[Trace]:
    """All the records. Statistics on part of a file would mislead, so any fault stops it."""
    records = []
    for place, found in read:
        if isinstance(found, SlipfinderError):
            raise found
        if found.label is None:
            raise SlipfinderError(
                f"{place}: no label; add 'first_error': the first wrong step from 1, "
                "or null for a clean trace"
            )
        records.append(found)
    return records
