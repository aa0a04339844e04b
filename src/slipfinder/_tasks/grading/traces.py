"""Grade the traces of a file, where the user has named their answer."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from slipfinder._formats.labelled import labelled
from slipfinder._formats.reading import Reading, read_file
from slipfinder._tasks.grading.answers import grade
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace

_GRADES = {True: "it is right", False: "it is wrong", None: "its own could not be read"}


def with_grades(read: Iterable[Reading]) -> Iterator[Reading]:
    return ((place, _graded(each) if isinstance(each, Trace) else each) for place, each in read)


def read_labelled(
    path: Path, name: str | None = None, settings: TextSettings | None = None
) -> list[Trace]:
    return labelled(with_grades(read_file(path, settings or TextSettings(), name)))[0]


def _graded(trace: Trace) -> Trace:
    if not trace.answer:
        return trace
    is_right = grade(trace.whole_text, trace.answer)
    return replace(
        trace,
        failed=trace.failed or is_right is False,
        passed=is_right if trace.passed is None else trace.passed,
        is_graded=True,
        notes=(*trace.notes, f"Graded against the known answer: {_GRADES[is_right]}."),
    )
