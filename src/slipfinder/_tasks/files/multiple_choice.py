"""A question's choices, and which of them its key means."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json

LETTERS = ascii_uppercase
LISTS = ("choices", "options", "endings", "candidates", "targetscores", "mc1targets")
_COLUMN = re.compile(r"(?:(?:choice|option|answer|ending|sol|op)([a-j]|\d)|([a-j]))")
_WRONG = re.compile(r"(?:incorrect|wrong)(?:answers?)?\d*|distractors?\d*")
_OWN_LETTER = re.compile(r"\(?([A-Za-z]) ?[).:] *")


class Choices(NamedTuple):
    texts: list[str]
    labels: Sequence[str] = ()  # the file's own names for them
    right: int | None = None  # where the layout itself says


def choice_columns(cells: Json) -> list[str]:
    """Such as A to D, or option_1 to option_4; or else the wrong answers."""
    columns = sorted(filter(_COLUMN.fullmatch, cells))
    if len(columns) > 1 and columns[0][-1] in "a01":
        return columns
    return list(filter(_WRONG.fullmatch, cells))


def choices_in_columns(cells: Json, answer: Any) -> Choices | None:
    filled = {name: cells[name] for name in choice_columns(cells) if cells[name] not in (None, "")}
    if not filled:
        return None
    if not any(map(_WRONG.fullmatch, filled)):
        return Choices(list(map(str, filled.values())), [name[-1] for name in filled])
    wrong = [each for cell in filled.values() for each in _listed(cell)]
    return Choices(list(map(str, [answer, *wrong])), right=0)


def choices_in(given: Any) -> Choices:
    """Read choices from a list, a mapping, or the text of either, as a CSV holds it."""
    if isinstance(given, str):
        given = _parsed(given)
    if isinstance(given, dict):
        return _of_mapping(given)
    if not isinstance(given, list):
        raise SlipfinderError("its 'choices' should be a list or a mapping")
    if all(isinstance(each, dict) and "text" in each for each in given):
        return Choices([str(c["text"]) for c in given], [str(c.get("label")) for c in given])
    return Choices(_without_own_letters([str(each) for each in given if each is not None]))


def right_choices(keys: Sequence[Any], choices: Sequence[Choices]) -> list[int | None]:
    """One reading must fit the whole file, since a 2 can be a label, a text or an index.

    If none does, the closest is given, with None where it fails.
    """
    keys = [int(key) if isinstance(key, float) and key.is_integer() else key for key in keys]
    readings: list[Callable[[str, Choices], int | None]] = [
        lambda key, own: _place(key.strip("(). ").upper(), [label.upper() for label in own.labels]),
        lambda key, own: _place(key.strip("(). ").upper(), LETTERS[: len(own.texts)]),
        lambda key, own: _place(key, [text.strip() for text in own.texts]),
        lambda key, own: _place(key, list(map(str, range(len(own.texts))))),
        lambda key, own: _place(key, list(map(str, range(1, len(own.texts) + 1)))),
    ]
    if all(type(key) is int for key in keys):  # a number is an index before it is a text
        readings = [readings[0], *readings[3:], readings[2]]
    found = (
        [
            read(str(key).strip(), own) if own.right is None else own.right
            for key, own in zip(keys, choices, strict=True)
        ]
        for read in readings
    )
    return min(found, key=lambda places: places.count(None))


def _place(key: str, among: Sequence[str]) -> int | None:
    return next((place for place, each in enumerate(among) if each == key), None)


def _of_mapping(given: Json) -> Choices:
    if "text" in given:  # ARC
        return Choices(list(map(str, given["text"])), list(map(str, given.get("label", ()))))
    if {"choices", "labels"} <= given.keys():  # TruthfulQA
        given = dict(zip(given["choices"], given["labels"], strict=True))
    scores = list(given.values())
    if scores.count(1) == 1 and scores.count(0) == len(scores) - 1 and "A" not in given:
        return Choices(list(given), right=scores.index(1))  # BIG-Bench: a score for each text
    filled = {label: text for label, text in given.items() if text is not None}
    return Choices(list(map(str, filled.values())), list(filled))


def _parsed(text: str) -> Any:
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        if text.lstrip()[:1] in "[{" and not re.search(r"['\"]\s+['\"]", text):
            return ast.literal_eval(text)
    parts = re.split(r"(?:^|[\s,]+)\(?([A-Ja-j]) ?\) *|^([A-J])[.:] +", text, flags=re.MULTILINE)
    letters = "".join(a or b for a, b in zip(parts[1::3], parts[2::3], strict=True)).upper()
    if len(letters) < 2 or not LETTERS.startswith(letters):
        raise SlipfinderError("its 'choices' are one text; give a list, or mark them A), B), ...")
    return [part.strip() for part in parts[3::3]]


def _listed(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _without_own_letters(texts: list[str]) -> list[str]:
    marks = [_OWN_LETTER.match(text) for text in texts]
    if [mark and mark[1].upper() for mark in marks] != list(LETTERS[: len(texts)]):
        return texts
    return [_OWN_LETTER.sub("", text, count=1) for text in texts]
