"""Runs with their outcomes, from raw logs or from the lines of `locate` and `bisect`."""

import json
import warnings
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._files import Json
from slipfinder._formats.files.documents import Document, guarded
from slipfinder._formats.library.located import Conclusion, conclusion_in, is_located, trace_in
from slipfinder._formats.plain import text_of
from slipfinder._formats.reading import UnreadError, read_records
from slipfinder._tasks.grading.traces import with_grades
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace


class Run(NamedTuple):
    id: str
    task: str  # runs that share this are trials of one task
    passed: bool | None
    found: Conclusion | None  # None for a raw run
    line: bytes = b""  # of `locate` or `bisect`, compressed, for a page that shows the run


def read_runs(
    documents: Iterable[Document], settings: TextSettings, name: str, keeps_lines: bool = False
) -> list[Run]:
    """A run for each record, even if it cannot be read. No two may share an id."""
    documents = iter(documents)
    if not (first := list(islice(documents, 1))):
        raise SlipfinderError(f"{name}: it holds no run")
    documents = chain(first, documents)
    are_lines = is_located(first[0].value)
    placed = located_runs(documents, keeps_lines) if are_lines else _raw(documents, settings)
    runs: dict[str, Run] = {}
    for place, run in placed:
        if run.id in runs:
            raise SlipfinderError(
                f"{place}: an earlier run has the id '{run.id}' too; remove a run that is there "
                "twice, or say where each run's own id lies, with --field id=PATH"
            )
        runs[run.id] = run
    return list(runs.values())


def located_runs(
    documents: Iterable[Document], keeps_lines: bool = False
) -> Iterator[tuple[str, Run]]:
    for document in documents:
        if isinstance(run := guarded(document.place, _of_a_line, document), SlipfinderError):
            raise run
        if keeps_lines and isinstance(guarded(None, trace_in, document.value), Trace):
            run = run._replace(line=zlib.compress(json.dumps(document.value).encode(), 1))
        yield document.place, run


def line_of(run: Run) -> Json:
    line: Json = json.loads(zlib.decompress(run.line))
    return line | {"id": run.id}


def _of_a_line(document: Document) -> Run:
    line: Any = document.value
    if isinstance(line, SlipfinderError):
        raise line
    if not is_located(line):
        raise SlipfinderError("it is no line of 'locate --json' or 'bisect --json'")
    if line.get("passed") not in (None, True, False):
        raise SlipfinderError("'passed' should be true, false or null")
    name = text_of(line, "id", "input")
    if name in ("input", "stream"):  # what `locate` and `watch` call a record that has no id
        name = document.place
    task = text_of(line, "group") or text_of(line, "problem") or name
    return Run(name, task, line.get("passed"), conclusion_in(line))


def _raw(documents: Iterable[Document], settings: TextSettings) -> Iterator[tuple[str, Run]]:
    for place, found in with_grades(read_records(documents, settings)):
        if isinstance(found, UnreadError) and not found.is_record:
            warnings.warn(f"{found}; it counts as a run with no outcome", SlipfinderWarning, 1)
        trace = found.run if isinstance(found, UnreadError) else found
        yield place, Run(trace.id, trace.cluster, trace.passed, None)
