"""Requests side by side, and fewer of them while a server says that it is busy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Condition, Event, Thread
from typing import Any, TypeVar

T = TypeVar("T")


class Pace:
    """Each refusal halves the requests at once, and each answer wins a little back."""

    def __init__(self, most: int) -> None:
        self.most, self.allowed, self.going = most, float(most), 0
        self._changed = Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self.going < int(self.allowed))
            self.going += 1
        try:
            yield
        finally:
            with self._changed:
                self.going -= 1
                self._changed.notify_all()

    def slow_down(self) -> None:
        self.allowed = max(1, self.allowed / 2)

    def speed_up(self) -> None:
        self.allowed = min(self.most, self.allowed + 0.25 / self.allowed)


def side_by_side(
    work: Callable[[Any], T], items: Sequence[Any], width: int
) -> Iterator[tuple[int, T]]:
    """Each result with its index, as it ends.

    After a failure, those under way are still given, since they are paid for. The threads are
    daemons, so that Ctrl-C need not wait for them.
    """
    waiting, stop = iter(list(enumerate(items))), Event()
    results = SimpleQueue[tuple[int, T] | None]()
    failures: list[Exception] = []

    def serve() -> None:
        try:
            while not stop.is_set() and (item := next(waiting, None)):
                results.put((item[0], work(item[1])))
        except Exception as error:
            failures.append(error)
            stop.set()
        finally:
            results.put(None)

    threads = [Thread(target=serve, daemon=True) for _ in items[:width]]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            yield from iter(results.get, None)
    finally:
        stop.set()
    if failures:
        raise failures[0]
