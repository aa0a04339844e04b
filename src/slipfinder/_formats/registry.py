"""The one list of formats, and which of them a record has."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats import library
from slipfinder._formats.conversation import Conversation
from slipfinder._formats.format import Format, Scope
from slipfinder._formats.messages import are_messages
from slipfinder._plugins import Family

_OWN_FORMATS = Family("format", ["matches", "read"], {})


@cache
def known_formats() -> dict[str, Format]:
    """The formats of every module in the library, by name."""
    names = (f"{library.__name__}.{found.name}" for found in pkgutil.iter_modules(library.__path__))
    return {each.name: each for name in names for each in import_module(name).FORMATS}


def marked_format(record: Any, *scopes: Scope) -> Format | None:
    """The one format, of these scopes or of any, whose marks the record bears."""
    if not isinstance(record, Mapping):
        return None
    offered = (each for each in known_formats().values() if not scopes or each.scope in scopes)
    found = [each for each in offered if each.matches(record)]
    if len(found) > 1:
        raise SlipfinderError(
            f"it has the marks of both '{found[0].name}' and '{found[1].name}'; say which with "
            "--format, or name its parts with --field"
        )
    return found[0] if found else None


def users_format(name: str, read_plain: Callable[[Any], list[Conversation]]) -> Format:
    """A class of the user's, whose `read` gives a record of another format, or a list of them."""
    own = _OWN_FORMATS.make({"name": name})

    def read(record: Any) -> list[Conversation]:
        try:
            found = own.read(record) if own.matches(record) else None
        except Exception as error:  # the user's code can fail in any way
            raise SlipfinderError(
                f"'{name}' fails on it: {type(error).__name__}: {error}"
            ) from None
        if found is None:
            raise SlipfinderError(f"'{name}' does not match it")
        is_several = isinstance(found, list) and not are_messages(found)
        return [each for plain in (found if is_several else [found]) for each in read_plain(plain)]

    return Format(name, own.matches, read)
