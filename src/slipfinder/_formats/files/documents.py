"""The JSON values in some lines: one, an array, JSON Lines, or server-sent events."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.lines import MOST_CHARACTERS

Lines = Iterable[tuple[int, str]]
_EVENT_FIELDS = ("data:", "event:", "id:", "retry:", ":")
END_OF_STREAM = object()
_HEAD = 20  # lines that decide how a file is read
_DECODER = json.JSONDecoder()
_START = re.compile(r'\{|\[\s*(?:$|[-\d{["\]]|NaN)|data: ?[{[]|event:|(?:id|retry): ?\S*$|:')
_SPACE = re.compile(r"[\s,]*")


class Document(NamedTuple):
    place: str  # the file and line, and the item of an array
    value: Any  # a SlipfinderError if the text was broken
    array: str = ""  # the place of the array that it is an item of
    notes: tuple[str, ...] = ()  # on how it was read
    doubts: tuple[str, ...] = ()
    refusal: str = ""  # why it is not read unless --format says what it is
    columns: dict[str, Any] | None = None  # a table's other ones, for --field to name


def is_content(line: str) -> bool:
    """No line of JSON starts like a comment or a Markdown fence, so those can be passed over."""
    return bool(line.strip()) and not line.lstrip().startswith(("#", "//", "```"))


def is_json(head: Lines) -> bool:
    """Whether a file starts as JSON, even with broken lines among JSON Lines."""
    lines = [line.lstrip() for _, line in head if is_content(line)]
    return any(_START.match(line) for line in lines[:1]) or any(s[:2] == '{"' for s in lines)


def read_documents(name: str, numbered: Lines) -> Iterator[Document]:
    lines = ((number, line) for number, line in numbered if is_content(line))
    head = list(islice(lines, _HEAD))
    if not head:
        return iter(())
    if head[0][1].lstrip().startswith(_EVENT_FIELDS):
        return _events(name, chain(head, lines))
    if _is_line_by_line([line for _, line in head]):
        return line_by_line(name, chain(head, lines))
    return _whole(name, chain(head, lines))


def line_by_line(name: str, numbered: Lines) -> Iterator[Document]:
    for number, line in numbered:
        if is_content(line):
            yield from _parse(name, number, line)


def opens_json_lines(first: str) -> bool:
    """Whether this first line alone shows that a file is read line by line."""
    return first.startswith("{") and _is_whole(first)


def _is_line_by_line(head: list[str]) -> bool:
    """Either the first line is a whole value, or it is a broken one among whole objects."""
    if len(head) == 1 or _is_whole(head[0]):
        return True
    opens = re.match(r"\s*(?:\{\s*$|\[\s*(?:$|\{))", head[0])  # a value that spans lines
    return not opens and any(line[0] == "{" and _is_whole(line) for line in head[1:])


def _is_whole(line: str) -> bool:
    return not any(isinstance(found.value, SlipfinderError) for found in _parse("", 0, line))


def _whole(name: str, lines: Lines) -> Iterator[Document]:
    parts, size, last = [], 0, 0
    for number, line in lines:
        parts.append("\n" * (number - last - 1) + line)  # blank lines keep their numbers
        size, last = size + len(line), number
        if size > MOST_CHARACTERS:
            raise SlipfinderError(
                f"{name}: one JSON value past the limit of 128 MB; use JSON Lines"
            )
    return _parse(name, 1, "".join(parts))


def _events(name: str, lines: Lines) -> Iterator[Document]:
    for number, line in lines:
        field, _, data = line.strip().partition(":")
        if field == "data" and data.strip() == "[DONE]":
            yield Document(f"{name}:{number}", END_OF_STREAM)
        elif field == "data":
            yield from _parse(name, number, data)
        elif not line.lstrip().startswith(_EVENT_FIELDS):
            yield from _parse(name, number, line)


def _parse(name: str, first_line: int, text: str) -> Iterator[Document]:
    """Each value in `text`, with arrays of records opened up."""
    text, at, line = text.rstrip(), 0, first_line
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        line += space.group().count("\n")
        place = f"{name}:{line}"
        try:
            value, at = _DECODER.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            place = f"{name}:{first_line + error.lineno - 1}"
            yield Document(
                place, SlipfinderError(f"not valid JSON: {error.msg}, column {error.colno}")
            )
            return
        except (RecursionError, ValueError):
            cause = "past the limit of about 1000 levels of nesting, or 4300 digits in a number"
            yield Document(place, SlipfinderError(cause))
            return
        line += text.count("\n", space.end(), at)
        yield from opened(place, value)


def opened(place: str, value: Any) -> Iterator[Document]:
    """The records in a value. An array of tokens is one."""
    if isinstance(value, dict) and {"eval", "samples"} <= value.keys():  # Inspect's log
        value = value["samples"]
    if _is_keyed_list(value):
        value = [{"id": key} | record for key, record in value.items()]
    first = value[0] if isinstance(value, list) and value else None
    if first and all(_is_pair(item) for item in value):
        value = [{"token": text, "logprob": logprob} for text, logprob in value]
        first = value[0]
    keys = first.keys() if isinstance(first, dict) else set()
    if "logprob" in keys and keys & {"token", "text"}:
        yield Document(place, {"tokens": value})
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for number, item in enumerate(value, 1):
            is_nested = isinstance(item, list) and item and isinstance(item[0], dict)
            inner = f"{place}[{number}]"
            yield from opened(inner, item) if is_nested else [Document(inner, item, place)]
    else:
        yield Document(place, value)


def _is_keyed_list(value: Any) -> bool:
    """Whether it is an object of like records, each under its id."""
    if not (isinstance(value, dict) and all(isinstance(each, dict) for each in value.values())):
        return False
    shapes = {frozenset(each) for each in value.values()}
    are_several = len(value) > 1 or any(key.isdecimal() for key in value)
    return are_several and len(shapes) == 1 and len(keys := shapes.pop()) > 1 and "role" not in keys


def _is_pair(item: Any) -> bool:
    is_two = isinstance(item, list) and len(item) == 2
    return is_two and isinstance(item[0], str) and isinstance(item[1], int | float) and item[1] <= 0


def guarded(place: str | None, read: Callable[..., Any], *arguments: Any) -> Any:
    """Give what `read` gives, or else its error: with the place, and in no words of Python's."""
    at = f"{place}: " if place else ""
    try:
        return read(*arguments)
    except SlipfinderError as error:
        return type(error)(f"{at}{error}")
    except KeyError as error:
        return SlipfinderError(f"{at}a malformed record: it lacks {error}")
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError):
        return SlipfinderError(
            f"{at}a malformed record: a value is not of the kind that its format has there"
        )
