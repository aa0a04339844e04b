"""Run many sequential programs as batches.

A program is a generator that asks a model and is sent the answer. It is written for one trace,
as if alone; the driver gathers all waiting requests into one call of each model's method.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from slipfinder._errors import RefusedError
from slipfinder._models.base import Model, own_characters
from slipfinder._progress import progress
from slipfinder._trace.trace import Trace, joined

T = TypeVar("T")
R = TypeVar("R")
Ask = tuple[Callable[[Sequence[Any]], Iterable[Any]], Any]  # a model's method, and a request
Program = Generator[list[Ask], Iterable[Any], T]


def ask(method: Callable[[Sequence[R]], Iterable[T]], request: R) -> Program[T]:
    answer: T
    (answer,) = yield [(method, request)]
    if isinstance(answer, RefusedError):
        raise answer
    return answer


def or_refusal(program: Program[T]) -> Program[T | RefusedError]:
    """Give a refusal as the program's result, so that it spares the other traces."""
    try:
        return (yield from program)
    except RefusedError as error:
        return error


def done(result: T) -> Program[T]:
    """A program that has nothing to ask."""
    yield from ()
    return result


def together(
    programs: Sequence[Program[T]],
    on_end: Callable[[], object] = lambda: None,
    narrows: bool = False,
) -> Program[list[T]]:
    """One program that runs these side by side.

    If it `narrows`, half of them pause whenever they overflow a model's cache. They would
    otherwise push each other out of it at every token.
    """
    results: dict[int, T] = {}
    waiting: dict[int, list[Ask]] = {}

    def advance(index: int, answers: Any) -> None:
        try:
            waiting[index] = programs[index].send(answers)
        except StopIteration as finished:
            results[index] = finished.value
            waiting.pop(index, None)
            on_end()

    for index in range(width := len(programs)):
        advance(index, None)
    while going := list(islice(waiting, width)):
        asks = [each for index in going for each in waiting[index]]
        models = {model_of(method) for method in {method for method, _ in asks}} if narrows else ()
        before = sum(model.overflows for model in models)
        answers = iter((yield asks))
        for index in going:
            advance(index, list(islice(answers, len(waiting[index]))))
        if sum(model.overflows for model in models) > before:
            width = max(1, len(going) // 2)
    return [results[index] for index in range(len(programs))]


def model_of(method: Any) -> Model:
    model: Model = method.__self__
    return model


def run(program: Program[T]) -> T:
    """Run a program, and give its result. Equal requests are answered once."""
    known: dict[Ask, list[Any]] = {}
    try:
        asks = next(program)
        while True:
            asks = program.send(_answers(asks, known))
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]


def run_all(programs: Sequence[Program[T]], width: int, label: str | None = None) -> list[T]:
    """Each program's result, with at most `width` alive at once. Neighbours share a batch."""
    waves = math.ceil(len(programs) / width)
    results: list[T] = []
    with progress(label, len(programs), "trace") as count:
        for wave in range(1, waves + 1):
            part = programs[len(results) : wave * len(programs) // waves]
            results += run(together(part, count, narrows=True))
    return results


def width_for(model: Model | None, traces: Sequence[Trace], copies: int = 1) -> int:
    """How many of these to work on at once, if each needs so many copies of its text."""
    size = own_characters([t.problem for t in traces], [joined(t.steps) for t in traces])
    return model.width(copies * size) if model else max(len(traces), 1)


def _answers(asks: list[Ask], known: dict[Ask, list[Any]]) -> Iterator[Any]:
    """`known` has a box for each request, which is empty until its answer comes."""
    batches: dict[Any, list[Any]] = defaultdict(list)
    boxes = []
    for each in asks:
        new: list[Any] = []
        boxes.append(known.setdefault(each, new))
        if boxes[-1] is new:
            batches[each[0]].append(each[1])
    # A lone batch is passed on as it comes. Several might share an engine, so each must end first.
    finish: Any = list if len(batches) > 1 else iter
    streams = {method: iter(finish(method(requests))) for method, requests in batches.items()}
    for (method, _), box in zip(asks, boxes, strict=True):
        if not box:
            box.append(next(streams[method]))
        yield box[0]
