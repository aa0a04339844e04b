"""The meter of one command, API call or job: what it has asked for, and what it still may."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition

from slipfinder._errors import TokenLimitError
from slipfinder._files import Json
from slipfinder._models.prices import Bill
from slipfinder._models.settings import ServedSettings

TEMPLATE_TOKENS = 512  # the most that a server's chat template is taken to add


@dataclass
class Meter:
    limit: int | None = None  # on tokens, read and written
    requests: int = 0
    read: int = 0
    written: int = 0
    reused: int = 0  # replies that came from the cache
    bill: Bill = field(default_factory=Bill)
    first_prompt: str = ""  # of a dry run, to write from
    first_read: str = ""  # of a dry run, of any kind
    _reserved: int = 0  # for requests that are under way
    _changed: Condition = field(default_factory=Condition)

    @property
    def left(self) -> float:
        return math.inf if self.limit is None else self.limit - self.read - self.written

    def add(self, read: int, written: int, served: ServedSettings | None = None) -> None:
        with self._changed:
            if served:
                self.bill.add(served.name, served.url, read, written)
            self.requests += 1
            self.read += read
            self.written += written

    @contextmanager
    def reserving(self, bound: int) -> Iterator[None]:
        """Hold the most that a request can cost while it runs. Wait if others hold too much."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._reserved or bound <= self.left - self._reserved
            )
            if bound > self.left:
                raise self.refusal(bound)
            self._reserved += bound
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= bound
                self._changed.notify_all()

    def refusal(self, bound: int) -> TokenLimitError:
        return TokenLimitError(
            f"a request may take {bound:,} tokens, its prompt and its max_tokens together, which "
            f"is more than is left of the limit of {self.limit or 0:,}"
        )

    def counts(self) -> dict[str, int]:
        return {key: getattr(self, key) for key in ("requests", "read", "written", "reused")}


def usage_in(response: Json) -> tuple[int, int]:
    """The tokens that a response says were read and written, each 0 if it does not say."""
    usage = response["usage"] if isinstance(response.get("usage"), dict) else {}
    counts = (usage.get(f"{part}_tokens") for part in ("prompt", "completion", "total"))
    read, written, total = (max(count, 0) if isinstance(count, int) else 0 for count in counts)
    return read, max(written, total - read)  # Gemini counts its thinking only in the total


def most_tokens(text: str) -> int:
    """An upper bound for any tokenizer, since a token has a byte or more."""
    return len(text.encode(errors="replace"))
