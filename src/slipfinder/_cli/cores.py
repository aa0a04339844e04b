"""Locate a large log on every core, with the same results in the same order.

Workers take only the plain case: a line that gives its traces at once, with no fault and no
warning. Any other line is read here, by the ordinary reader.
"""

import multiprocessing
import os
import signal
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from itertools import chain, islice
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from slipfinder._cli.batch import Batch
from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import Document, line_by_line, opens_json_lines
from slipfinder._formats.files.lines import read_lines
from slipfinder._formats.reading import Reading, read_file, read_records
from slipfinder._localize.locator import Location, Locator
from slipfinder._tasks.grading.traces import with_grades
from slipfinder._trace.trace import Trace

Located = tuple[Trace, Location]
Line = tuple[int, str]
LARGE = 4 << 20  # bytes of a file, from which workers are worth starting
_SHARE = 1 << 19  # characters that a worker gets at once


class _Unusual(Enum):
    LINE = auto()  # it has to be read again, to be told of
    REST = auto()  # it belongs with other lines, so no later one can be read apart


class _MoreWantedError(Exception):
    """The reader has asked for the next line."""


class _Work(NamedTuple):
    batch: Batch
    locator: Locator
    keeps_steps: bool

    def here(self, readings: Iterator[Reading]) -> Iterator[Located]:
        return self.batch.each(self.batch.traces([readings]), self.locator)

    def of_lines(self, name: str, lines: Iterable[Line]) -> Iterator[Located]:
        return self.here(read_records(line_by_line(name, lines), self.batch.settings))

    def alone(self, name: str, line: Line) -> list[Located] | _Unusual:
        if not line[1].strip():
            return []
        # Only an object can be a record, and lm-evaluation-harness repeats its own.
        if not line[1].startswith("{") or '"resps"' in line[1]:
            return _Unusual.REST
        with warnings.catch_warnings(record=True, action="always") as warned:
            if not (read := self._given_at_once(line_by_line(name, [line]))):
                return _Unusual.REST
            with suppress(SlipfinderError):
                found = [self._located(*each) for each in read]
                if not warned:
                    return found
        return _Unusual.LINE

    def _given_at_once(self, documents: Iterator[Document]) -> list[Reading]:
        def and_no_more() -> Iterator[Document]:
            yield from documents
            raise _MoreWantedError

        read: list[Reading] = []
        with suppress(_MoreWantedError):
            read.extend(with_grades(read_records(and_no_more(), self.batch.settings)))
        return read

    def _located(self, place: str, read: Trace | SlipfinderError) -> Located:
        if isinstance(read, SlipfinderError):
            raise read
        trace = self.batch.scorer(replace(read, place=place))
        steps = trace.steps if self.keeps_steps else ()
        return replace(trace, steps=steps, record=None, history=None), self.locator(trace)


_work: _Work  # in a worker


def can_share(batch: Batch) -> bool:
    """Whether it is worth it, and no model, named field or code of the user's keeps any state."""
    scorer, settings = batch.scorer, batch.settings
    if _cores() < 2 or not any(map(_is_large, batch.files)) or scorer.settings or settings.fields:
        return False
    is_own = any(":" in name for name in (*scorer.check_names, settings.format or ""))
    return not is_own and not any(checker.model for checker in scorer.checkers)


def on_every_core(batch: Batch, locator: Locator, keeps_steps: bool) -> Iterator[Located]:
    work = _Work(batch, locator, keeps_steps)
    for path in batch.files:
        if _is_large(path) and _is_json_lines(path):
            yield from _shared(work, path)
        else:
            yield from work.here(read_file(path, batch.settings))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1


def _is_large(path: Path) -> bool:
    return ".jsonl" in path.suffixes and path.is_file() and path.stat().st_size > LARGE


def _is_json_lines(path: Path) -> bool:
    with suppress(SlipfinderError):  # the ordinary reader tells of it
        return opens_json_lines(next(iter(read_lines(path)), ""))
    return False


@contextmanager
def _workers(work: _Work, name: str) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(_cores(), multiprocessing.get_context("fork"), _begin, (work,))
    try:
        yield pool
    except BrokenProcessPool:
        raise SlipfinderError(f"{name}: a worker was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _shared(work: _Work, path: Path) -> Iterator[Located]:
    name, numbered = str(path), enumerate(work.batch.surviving(read_lines(path)), 1)
    with _workers(work, name) as pool:
        sent = ((share, pool.submit(_of_a_share, name, share)) for share in _shares(numbered))
        ahead = deque(islice(sent, 2 * _cores()))
        while ahead:
            share, results = ahead.popleft()
            for number, (line, found) in enumerate(zip(share, results.result(), strict=True)):
                if found is _Unusual.REST:
                    pool.shutdown(cancel_futures=True)
                    later = chain(share[number:], *(lines for lines, _ in ahead), numbered)
                    yield from work.of_lines(name, later)
                    return
                if isinstance(found, list):
                    work.batch.read += len(found)
                    yield from found
                else:
                    yield from work.of_lines(name, [line])
            ahead.extend(islice(sent, 1))


def _shares(lines: Iterable[Line]) -> Iterator[list[Line]]:
    share, size = [], 0
    for line in lines:
        share.append(line)
        if (size := size + len(line[1])) >= _SHARE:
            yield share
            share, size = [], 0
    if share:
        yield share


def _begin(work: _Work) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends them
    Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _of_a_share(name: str, share: list[Line]) -> list[list[Located] | _Unusual]:
    return [_work.alone(name, line) for line in share]
