"""Work through files record by record, naming each fault and going on."""

import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import typer

from slipfinder._api.scorer import Scorer, not_done
from slipfinder._cli.terminal import say_bound, tell
from slipfinder._errors import (
    PendingError,
    SkippedError,
    SlipfinderError,
    TokenLimitError,
    UnfitModelError,
)
from slipfinder._formats.files.lines import STDIN
from slipfinder._formats.reading import Reading, format_named, read_file
from slipfinder._tasks.grading.traces import with_grades
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace

T = TypeVar("T")
_TOGETHER = 64  # traces


class Batch:
    """`on_gap` is told of each record that gets no result, and why."""

    def __init__(
        self,
        files: list[Path],
        settings: TextSettings,
        scorer: Scorer,
        on_gap: Callable[[Trace, SlipfinderError], None] = lambda trace, why: None,
    ) -> None:
        self._on_gap = on_gap
        format_named(settings.format)  # so that a wrong name is refused once, and not for each file
        self.files, self.settings, self.scorer = files, settings, scorer
        self.faults = self.read = self.skipped = 0
        self.first_faults: list[str] = []
        self.unpaid: list[tuple[str, TokenLimitError]] = []

    def traces(self, read: Iterable[Iterator[Reading]] = ()) -> Iterator[Trace]:
        """Each trace, scored and checked. Those that need a model wait to share its passes."""
        waiting: list[Trace] = []
        for trace in self.unscored(read):
            waiting.append(trace)
            if len(waiting) == _TOGETHER or not self.scorer.asks_a_model(waiting[0]):
                yield from self.results(waiting, self.scorer.each_apart)
                waiting = []
        yield from self.results(waiting, self.scorer.each_apart)

    def unscored(self, read: Iterable[Iterator[Reading]] = ()) -> Iterator[Trace]:
        """The traces of every file, or else of what is being `read`."""
        for readings in read or (read_file(path, self.settings) for path in self.files):
            for place, record in self.surviving(with_grades(readings)):
                if isinstance(record, Trace):
                    self.read += 1
                    yield replace(record, place=place)
                    continue
                if record.is_skipped:
                    self.skipped += 1
                    tell(f"note: {record}; there is nothing to judge")
                else:
                    self._fault(record)
                if record.is_record:
                    self._on_gap(record.run, record.cause)

    def results(
        self,
        traces: Sequence[Trace],
        work: Callable[[Sequence[Trace]], Sequence[T | SlipfinderError]],
    ) -> Iterator[T]:
        """What `work` makes of these traces together. It gives an error for each that fails."""
        for trace, result in zip(traces, work(traces), strict=True):
            if isinstance(result, SlipfinderError):
                self.fault(trace, result)
            else:
                yield result

    def dry_run(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # of the stand-in's replies
            deque(self.traces(), maxlen=0)
        say_bound(self.scorer.models, self.read)
        self.finish()

    def each(
        self, traces: Iterable[Trace], work: Callable[[Trace], T]
    ) -> Iterator[tuple[Trace, T]]:
        for trace in traces:
            try:
                yield trace, work(trace)
            except UnfitModelError:
                raise
            except SlipfinderError as error:
                self.fault(trace, error)

    def fault(self, trace: Trace, error: SlipfinderError) -> None:
        self._on_gap(trace, error)
        if isinstance(error, TokenLimitError):
            self.unpaid.append((trace.place, error))
        elif isinstance(error, SkippedError):
            tell(f"note: {trace.id}: {error}")
        else:
            self._fault(f"{trace.place}: {error}")

    def finish(self) -> None:
        if self.unpaid:
            # A limit goes before a batch that waits, which alone is no fault.
            place, limit = min(self.unpaid, key=lambda pair: isinstance(pair[1], PendingError))
            message = f"{not_done(limit, len(self.unpaid), self.read)}. The first is at {place}"
            if isinstance(limit, PendingError) and not self.faults:
                raise PendingError(message)
            self._fault(message)
        if self.faults:
            raise typer.Exit(2)

    def missing(self) -> list[str]:
        """A sentence for each kind of record that has no verdict."""
        kinds = {
            "Records that hold no model's work, and were skipped": self.skipped,
            "Traces that still wait for a model": len(self.unpaid),
            "Records that could not be read or judged": self.faults,
        }
        return [
            *(f"{what}: {number:,}." for what, number in kinds.items() if number),
            *self.first_faults,
        ]

    def surviving(self, records: Iterator[T]) -> Iterator[T]:
        try:
            yield from records
        except SlipfinderError as error:
            self._fault(error)

    def _fault(self, error: object) -> None:
        self.faults += 1
        self.first_faults = [*self.first_faults, str(error)][:3]
        tell(f"error: {' '.join(str(error).splitlines())}")


def files_or_stdin(files: list[Path] | None) -> list[Path]:
    if not files and sys.stdin.isatty():
        raise SlipfinderError("name a file, or pipe one in")
    return files or [STDIN]
