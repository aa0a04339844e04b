"""What callers hand over, as traces and calibrations."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import Document
from slipfinder._formats.files.objects import documents_in, plain
from slipfinder._formats.reading import Reading, read_file, read_records
from slipfinder._localize.calibration import Calibration
from slipfinder._tasks.grading.traces import with_grades
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace

FilePath = str | os.PathLike[str]
Records = FilePath | Iterable[Mapping[str, Any]]


def load_calibration(given: Calibration | FilePath | None) -> Calibration | None:
    return given if given is None or isinstance(given, Calibration) else Calibration.load(given)


def as_documents(records: Iterable[Any]) -> Iterator[Document]:
    return (Document(f"record {n}", plain(record)) for n, record in enumerate(records, 1))


def read_all(source: Records, settings: TextSettings) -> Iterable[Reading]:
    if isinstance(source, str | os.PathLike):
        return with_grades(read_file(Path(source), settings))
    return with_grades(read_records(as_documents(source), settings))


def read_one(source: Any, settings: TextSettings, choice: int, takes_text: bool) -> Trace:
    if isinstance(source, os.PathLike) or (isinstance(source, str) and not takes_text):
        raise SlipfinderError(
            "text needs a model to score it; for a file or a JSON string, pass what json.load gives"
        )
    traces = []
    for _, found in with_grades(read_records(documents_in(source), settings, choice)):
        if isinstance(found, SlipfinderError):
            raise found
        traces.append(found)
    if len(traces) != 1:
        raise SlipfinderError(
            f"the input holds {len(traces)} responses with a choice {choice}; give one at a time"
        )
    return traces[0]
