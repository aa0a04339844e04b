"""What differs between two sets of settings, in words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class Change(NamedTuple):
    key: str
    old: Any
    new: Any

    def __str__(self) -> str:
        return f"{self.key}: {_shown(self.old)} -> {_shown(self.new)}"


def changes(old: Any, new: Any, key: str = "") -> Iterator[Change]:
    """By dotted key. A key that one side lacks counts as unset."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            yield from changes(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield Change(key, old, new)


def _shown(value: Any) -> str:
    is_word = isinstance(value, str) and value.isprintable() and value.strip()
    text = value if is_word else "unset" if value is None else json.dumps(value, default=str)
    return text if len(text) <= 80 else f"{text[:77]}..."
