"""A solution's final answer, in a form that two solutions can agree on."""

import re

from slipfinder._text.split import NUMBERING

_STATED = re.compile(r"(?:answer(?: is[*:]*|\**:)|^####)[\s*]*(.+)", re.IGNORECASE | re.MULTILINE)
_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_NUMBER = re.compile(r"(?:(?<![\w)])-)?\d+(?:,\d{3})*(?:\.\d+)?(?:/\d+)?")
_QUANTITY = re.compile(rf"({_NUMBER.pattern})[A-Za-z% ]*")  # a number, perhaps with its unit
_DRESS = re.compile(r"\\[()[\],!]|\\text|\\?\$|\\(?=%)|\*\*")


def final_answer(text: str) -> str | None:
    """What is boxed, or else stated as the answer, or else the last number. None if unreadable."""
    text = _FRACTION.sub(r"\1/\2", NUMBERING.sub("", text))
    stated = _boxed(text) or "".join(_STATED.findall(text)[-1:])
    if stated := " ".join(_DRESS.sub("", stated).lower().split()).strip(".!* "):
        quantity = _QUANTITY.fullmatch(stated.rpartition("= ")[2])
        return _plain(quantity[1]) if quantity else stated
    return next(reversed(numbers_in(text)), None)


def numbers_in(text: str) -> list[str]:
    """Without a step's or a list's own numbering."""
    return list(map(_plain, _NUMBER.findall(NUMBERING.sub("", text))))


def _boxed(text: str) -> str:
    _, found, rest = text.rpartition(r"\boxed{")
    depth = 1
    for at, character in enumerate(rest if found else ""):
        depth += (character == "{") - (character == "}")
        if not depth:
            return rest[:at]
    return ""


def _plain(number: str) -> str:
    number = number.replace(",", "")
    return number.rstrip("0").rstrip(".") if "." in number and "/" not in number else number
