"""Recognise a file's format by its content, and read its traces."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._readers.documents import Document, is_json, read_documents
from slipfinder._readers.plain import plain_trace
from slipfinder._readers.source import name_of, read_lines
from slipfinder._readers.study import study_trace
from slipfinder._trace import Trace

# A record that cannot be read comes as its error, so that the caller can go on with the rest.
Found = tuple[str, Trace | SlipfinderError]


def read_file(path: Path) -> Iterator[Found]:
    """Each trace with its place, as a stream."""
    name = name_of(path)
    lines = dropwhile(lambda line: not line[1].strip(), enumerate(read_lines(path), 1))
    if (first := next(lines, None)) is None:
        raise SlipfinderError(f"{name}: the file is empty")
    if not is_json(first[1]):
        raise SlipfinderError(f"{name}:{first[0]}: not JSON")
    yield from read_records(read_documents(name, chain([first], lines)))


def read_records(documents: Iterable[Document]) -> Iterator[Found]:
    depths: Counter[int] = Counter()
    for place, value in documents:
        try:
            yield place, _trace(value, place, depths)
        except SlipfinderError as error:
            yield place, SlipfinderError(f"{place}: {error}")
        except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            yield place, SlipfinderError(f"{place}: a malformed record: {cause}")


def _trace(value: Any, place: str, depths: Counter[int]) -> Trace:
    if isinstance(value, SlipfinderError):
        raise value
    if not isinstance(value, dict):
        return plain_trace({"confidences": value}, place)
    record = {key.strip().lower(): item for key, item in value.items()}
    if "n_local_errors" in record:
        depths[len(record["steps"])] += 1
        return study_trace(record, depths[len(record["steps"])] - 1)
    return plain_trace(record, place)


def read_labelled(path: Path) -> list[Trace]:
    """All of a file's traces. Statistics on part of a file would mislead, so any fault stops it."""
    traces = []
    for place, found in read_file(path):
        if isinstance(found, SlipfinderError):
            raise found
        if found.label is None:
            raise SlipfinderError(
                f"{place}: no label; add 'first_error': the first wrong step from 1, "
                "or null for a clean trace"
            )
        traces.append(found)
    return traces
