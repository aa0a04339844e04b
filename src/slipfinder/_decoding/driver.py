"""Run many sequential programs as batches.

A program is a generator that yields a query and is sent its reading. It is written for one
chain, as if alone; the driver gathers all waiting queries into one call of the model.
"""

from collections.abc import Generator, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

from slipfinder._models.base import Model, Query, Reading

T = TypeVar("T")
Program = Generator[tuple[Model, Query], Reading, T]


def progress(label: str | None, total: int, unit: str) -> "tqdm[Any]":
    """Batches end in bursts, so the time left comes from the mean rate. Silent without a label."""
    options: Any = {"mininterval": 1, "miniters": 0, "smoothing": 0}
    return tqdm(total=total, desc=label, unit=unit, disable=not label, **options)


def run_all(programs: Sequence[Program[T]], width: int, label: str | None = None) -> list[T]:
    """Each program's result, with at most `width` alive at once. Neighbours share a batch."""
    waves = -(-len(programs) // width)
    results: list[T] = []
    with progress(label, len(programs), "chain") as bar:
        for wave in range(waves):
            stop = (wave + 1) * len(programs) // waves
            results += _run_wave(programs[len(results) : stop], bar)
    return results


def _run_wave(programs: Sequence[Program[T]], bar: "tqdm[Any]") -> list[T]:
    known: dict[tuple[Model, Query], Reading] = {}
    waiting: dict[int, tuple[Model, Query]] = {}
    results: dict[int, T] = {}

    def advance(index: int) -> None:
        try:
            asked = waiting.pop(index, None) or next(programs[index])
            while asked in known:
                asked = programs[index].send(known[asked])
            waiting[index] = asked
        except StopIteration as finished:
            results[index] = finished.value
            bar.update()

    for index in range(len(programs)):
        advance(index)
    while waiting:
        # With two models, serve the one that has the fuller batch.
        models = [model for model, _ in waiting.values()]
        model = max(dict.fromkeys(models), key=models.count)
        queries = list(dict.fromkeys(query for m, query in waiting.values() if m is model))
        known |= {(model, q): r for q, r in zip(queries, model.read(queries), strict=True)}
        for index in list(waiting):
            advance(index)
    return [results[index] for index in range(len(programs))]
