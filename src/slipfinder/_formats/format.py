"""What a format is."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from slipfinder._formats.conversation import Record
from slipfinder._formats.logprobs import either


class Scope(Enum):
    """What a format's `matches` is asked about, and what its `read` is given."""

    RECORD = auto()  # both get one record
    RESPONSE = auto()  # the same, for a model's response, which may also lie inside a user's record
    ENTRIES = auto()  # `matches` gets one line or item; `read` gets all of one run, as a list
    SPANS = auto()  # both get one record; `read` gives its spans, which are gathered by their trace


class Format(NamedTuple):
    name: str
    matches: Callable[[Record], object]  # looks only at marks that the format's own spec requires
    read: Callable[[Any], list[Any]]  # gives conversations, or spans
    scope: Scope = Scope.RECORD
    opens: Callable[[Record], object] = lambda entry: False  # whether an entry starts a new run


def has(*keys: str) -> Callable[[Record], bool]:
    """A `matches` for the records that have all these keys."""
    wanted = frozenset(keys)
    return lambda record: wanted <= record.keys()


def holds(value: Any, first: str, *others: str) -> bool:
    """Whether the value is an object with all these keys."""
    return isinstance(value, Mapping) and first in value and all(key in value for key in others)


def session_of(entries: Iterable[Any]) -> str:
    """The id that the first of these lines gives its session, if any does."""
    keys = "sessionId", "session_id", "conversation_id"
    named = (either(entry, *keys) for entry in entries if isinstance(entry, Mapping))
    return str(next(filter(None, named), ""))
