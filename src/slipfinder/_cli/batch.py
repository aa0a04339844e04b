"""Work through files record by record, naming each fault and going on."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import typer

from slipfinder._cli.terminal import tell
from slipfinder._errors import SkippedError, SlipfinderError
from slipfinder._readers.source import STDIN
from slipfinder._readers.traces import read_file
from slipfinder._scorer import Scorer
from slipfinder._text.steps import TextSettings
from slipfinder._trace import Trace

T = TypeVar("T")


class Batch:
    def __init__(self, files: list[Path], settings: TextSettings, scorer: Scorer) -> None:
        self.files, self.settings, self.scorer = files, settings, scorer
        self.faults = 0

    def traces(self) -> Iterator[tuple[str, Trace]]:
        for path in self.files:
            for place, record in self._surviving(read_file(path, self.settings)):
                if isinstance(record, SkippedError):
                    tell(f"note: {record}; it is skipped")
                    continue
                if isinstance(record, SlipfinderError):
                    self._fault(record)
                    continue
                self.scorer.prepare(record)
                try:
                    yield place, self.scorer(record)
                except SlipfinderError as error:
                    self._fault(f"{place}: {error}")

    def each(
        self, traces: Iterable[tuple[str, Trace]], work: Callable[[Trace], T]
    ) -> Iterator[tuple[Trace, T]]:
        for place, trace in traces:
            try:
                yield trace, work(trace)
            except SlipfinderError as error:
                self._fault(f"{place}: {error}")

    def finish(self) -> None:
        if self.faults:
            raise typer.Exit(2)

    def _surviving(self, records: Iterator[T]) -> Iterator[T]:
        try:
            yield from records
        except SlipfinderError as error:
            self._fault(error)

    def _fault(self, error: object) -> None:
        self.faults += 1
        tell(f"error: {' '.join(str(error).splitlines())}")


def files_or_stdin(files: list[Path] | None) -> list[Path]:
    if not files and sys.stdin.isatty():
        raise SlipfinderError("name a file, or pipe one in")
    return files or [STDIN]
