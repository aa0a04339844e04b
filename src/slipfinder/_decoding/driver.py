"""Run many sequential programs as batches.

A program is a generator that asks a model and is sent the answer. It is written for one trace,
as if alone; the driver gathers all waiting requests into one call of each model's method.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from slipfinder._progress import progress

T = TypeVar("T")
R = TypeVar("R")
Ask = tuple[Callable[[Sequence[Any]], Iterable[Any]], Any]  # a model's method, and a request
Program = Generator[list[Ask], Iterable[Any], T]


def ask(method: Callable[[Sequence[R]], Iterable[T]], request: R) -> Program[T]:
    answer: T
    (answer,) = yield [(method, request)]
    return answer


def together(
    programs: Sequence[Program[T]], on_end: Callable[[], object] = lambda: None
) -> Program[list[T]]:
    """One program that runs these side by side."""
    results: dict[int, T] = {}
    waiting: dict[int, list[Ask]] = {}

    def advance(index: int, answers: Any) -> None:
        try:
            waiting[index] = programs[index].send(answers)
        except StopIteration as finished:
            results[index] = finished.value
            on_end()

    for index in range(len(programs)):
        advance(index, None)
    while waiting:
        answers = iter((yield [each for asks in waiting.values() for each in asks]))
        for index in list(waiting):
            advance(index, list(islice(answers, len(waiting.pop(index)))))
    return [results[index] for index in range(len(programs))]


def run(program: Program[T]) -> T:
    """Its result. Equal requests are answered once."""
    known: dict[Ask, Any] = {}
    try:
        asks = next(program)
        while True:
            asks = program.send(_answers(asks, known))
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]


def run_all(programs: Sequence[Program[T]], width: int, label: str | None = None) -> list[T]:
    """Each program's result, with at most `width` alive at once. Neighbours share a batch."""
    waves = -(-len(programs) // width)
    results: list[T] = []
    with progress(label, len(programs), "trace") as count:
        for wave in range(1, waves + 1):
            results += run(together(programs[len(results) : wave * len(programs) // waves], count))
    return results


def _answers(asks: list[Ask], known: dict[Ask, Any]) -> Iterator[Any]:
    batches: dict[Any, list[Any]] = {}
    for method, request in dict.fromkeys(each for each in asks if each not in known):
        batches.setdefault(method, []).append(request)
    # A lone batch is passed on as it comes. Several might share an engine, so each must end first.
    finish: Any = list if len(batches) > 1 else iter
    streams = {method: iter(finish(method(requests))) for method, requests in batches.items()}
    for each in asks:
        if each not in known:
            known[each] = next(streams[each[0]])
        yield known[each]
