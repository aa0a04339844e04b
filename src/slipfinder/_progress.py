"""A progress bar for work that ends in bursts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from tqdm import tqdm

_SECONDS = 3


@contextmanager
def progress(label: str | None, total: int, unit: str) -> Iterator[Callable[[], object]]:
    """Yield a function that counts one unit. Without a label, or for brief work, nothing shows."""
    # Drawn by the clock and from the mean rate: at a burst's first unit, the time left is far off.
    bar = tqdm(total=total, desc=label, unit=unit, disable=not label, smoothing=0, delay=_SECONDS)
    ended = Event()

    def count() -> None:
        bar.n += 1

    def draw() -> None:
        while not ended.wait(_SECONDS):
            bar.miniters = 0
            bar.update(0)

    with bar:
        Thread(target=draw, daemon=True).start()
        try:
            yield count
        finally:
            ended.set()
