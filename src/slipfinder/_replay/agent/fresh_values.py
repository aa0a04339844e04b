"""Values that each run makes afresh: times, ids, and the path of its copy of the folder."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from slipfinder._files import Json, clipped
from slipfinder._formats.wire.events import GROWING, edited

_DAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d| ?[AP]M)?"
_TIME = "|".join(
    [
        rf"{_DAY}?\d{{4}}[-/]\d\d[-/]\d\d(?:[T ]{_CLOCK})?",
        rf"{_DAY}?(?:{_MONTH} +\d\d?|\d\d? {_MONTH})\b(?:,? \d{{4}})?",
        _CLOCK,
        r"\d+(?:\.\d+)?(?:e-\d+)? ?(?:[mnµu]?s|sec(?:ond)?s?)\b",
        r"1\d{9}(?:\d{3})*(?:\.\d+)?\b",  # since 1970
    ]
)
_NAMED_ID = r"(?P<label>(?:\b(?i:p?id|port)|_id|Id|#)[\"':= ]*)(?P<id>\w[\w-]*)"
_PIECE = re.compile(rf"(?P<time>{_TIME})|{_NAMED_ID}|\w[\w-]*|\S")
_SHORTEST_ID = 6
# A provider has signed these, and would refuse them if they changed.
_SEALED = {"thinking", "signature", "thoughtSignature", "encrypted_content"}
_SHOWN = 160


def compare(old: str, new: str) -> tuple[dict[str, str], str]:
    """The new value of each fresh one, and the first other difference, if there is any."""
    values: dict[str, str] = {}
    for was, now in zip_longest(_PIECE.finditer(old), _PIECE.finditer(new)) if old != new else ():
        if was and now and was[0] == now[0]:
            continue
        if not (was and now and _are_fresh(was, now)):
            return values, f"{_around(old, was)!r} became {_around(new, now)!r}"
        before, after = (each["id"] or each[0] for each in (was, now))
        if len(before) >= (3 if was["id"] else _SHORTEST_ID):  # a shorter one may mean anything
            values[before] = after
    return values, ""


def _are_fresh(was: re.Match[str], now: re.Match[str]) -> bool:
    if (was["time"] and now["time"]) or (was["id"] and was["label"] == now["label"]):
        return True
    both = was[0] + now[0]
    is_mixed = re.search(r"\d", both) and re.search(r"[^\W\d]", both)
    return bool(is_mixed) and min(len(was[0]), len(now[0])) >= _SHORTEST_ID


def _around(text: str, piece: re.Match[str] | None) -> str:
    start = max((piece.start() if piece else len(text)) - _SHOWN // 3, 0)
    return ("..." if start else "") + clipped(text[start:], _SHOWN)


def replaced(text: str, values: Mapping[str, str]) -> str:
    """Only whole words are replaced, and the longest first."""
    if not (found := sorted((old for old in values if old in text), key=len, reverse=True)):
        return text
    # In JSON that a string holds, the letter of an escape such as \n may come just before.
    whole = rf"(?:(?<!\w)|(?<=\\[nt]))(?:{'|'.join(map(re.escape, found))})(?![\w-])"
    return re.sub(whole, lambda old: values[old[0]], text)


def carried_over(body: str, values: Mapping[str, str]) -> str:
    """A reply with the new values."""
    return rewritten(body, lambda text: replaced(text, values), spared=_SEALED)


def rewritten(body: str, change: Callable[[str], str], spared: Collection[str] = ()) -> str:
    """A reply with each text changed. A stream can cut a word in two, so its pieces are joined."""

    def edit(events: list[Json]) -> None:
        texts: dict[object, list[tuple[Any, Any]]] = {}
        for number, event in enumerate(events):
            for place, holder, key in _strings(event, ()):
                text = place if key in GROWING else (number, place)
                if key not in spared:
                    texts.setdefault(text, []).append((holder, key))
        for pieces in texts.values():
            old = "".join(holder[key] for holder, key in pieces)
            if (new := change(old)) != old:
                for holder, key in pieces:
                    holder[key], new = new, ""

    return edited(body, edit)


def _strings(value: Any, place: tuple[Any, ...]) -> Iterator[tuple[object, Any, Any]]:
    """Each string's holder and key. Its place is the same for all the pieces of one text."""
    if isinstance(value, dict):
        kind = value.get("type") if not place else None  # of an event
        place += (str(kind), str(value.get("index")), str(value.get("output_index")))
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        has_own_index = isinstance(key, int) and isinstance(inner, dict) and "index" in inner
        at = place if has_own_index else (*place, key)
        if isinstance(inner, dict | list):
            yield from _strings(inner, at)
        elif isinstance(inner, str):
            yield at, value, key
