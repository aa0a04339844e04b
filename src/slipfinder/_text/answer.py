"""A solution's final answer, and whether two answers are the same."""

import logging
import re
import threading
from functools import lru_cache

from slipfinder._text.marks import NUMBERING
from slipfinder._text.steps import THINKING_END

_STATED = re.compile(r"(?:answer(?: is[*:]*|\**:)|^####)[\s*]*(.+)", re.IGNORECASE | re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!](?:\s|$)")
_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_NUMBER = re.compile(r"(?:(?<![\w)])-)?(?:\d+(?:,\d{3})*(?:\.\d+)?|(?<![\w.])\.\d+)(?:/\d+)?")
_QUANTITY = re.compile(rf"({_NUMBER.pattern})(?:%|[A-Za-z]{{2,}}|[, ]+[A-Za-z(].*)?")  # and a unit
_PROSE = re.compile(r"(?<![\\\w])[a-z]{2,} [a-z]{2,}")
_DRESS = re.compile(r"\\[()[\],!]|\\?\$|[€£]|\\(?=%)|\*\*")
_WORDS = re.compile(r"\\(?:text|textbf|mathrm)\{([^{}]*)\}")
_MATHS = re.compile(r"[\d\\]")
_LONGEST = 300  # characters of an answer that is read as maths


def final_answer(text: str) -> str | None:
    """What is boxed, or else stated as the answer, or else the last number. None if unreadable."""
    text = NUMBERING.sub("", THINKING_END.split(text)[-1])
    stated = _boxed(text) or _SENTENCE_END.split("".join(_STATED.findall(text)[-1:]))[0]
    return bare(stated) or next(reversed(numbers_in(text)), None)


def states_answer(text: str) -> bool:
    return bool(_boxed(text) or _STATED.search(text))


def bare(answer: str) -> str:
    """Without its dress, its unit, or the sentence around it."""
    answer = " ".join(_undressed(answer).lower().split()).rstrip(".!* ").lstrip("* ")
    if quantity := _QUANTITY.fullmatch(answer.rpartition("= ")[2]):
        return _plain(quantity[1])
    numbers = numbers_in(answer) if _PROSE.search(answer) and "\\" not in answer else []
    return numbers[-1] if numbers else answer


def numbers_in(text: str) -> list[str]:
    """Without a step's or a list's own numbering."""
    return list(map(_plain, _NUMBER.findall(_undressed(NUMBERING.sub("", text)))))


@lru_cache(maxsize=1 << 16)
def same_answer(expected: str, given: str) -> bool:
    """Of two bare answers. math-verify would read a word as a product of letters."""
    pair = expected, given
    if expected == given or all(answer.isdecimal() for answer in pair):
        return expected.lstrip("0") == given.lstrip("0")
    if not all(_MATHS.search(answer) and len(answer) <= _LONGEST for answer in pair):
        return False
    # Only the main thread can be interrupted, so elsewhere no power is worked out.
    seconds = 5 if threading.current_thread() is threading.main_thread() else 0
    if not seconds and re.search(r"[!^]|\*\*|binom", expected + given):
        return False
    from math_verify import parse, verify  # slow to import

    logging.getLogger("math_verify").setLevel(logging.ERROR)
    gold, other = (parse(f"${answer}$", parsing_timeout=seconds) for answer in pair)
    return bool(verify(gold, other, timeout_seconds=seconds))


def _undressed(text: str) -> str:
    text = _WORDS.sub(r"\1", text.replace("−", "-").replace("{,}", ","))
    return _FRACTION.sub(r"\1/\2", _DRESS.sub("", text))


def _boxed(text: str) -> str:
    _, found, rest = text.rpartition(r"\boxed{")
    depth = 1
    for at, character in enumerate(rest if found else ""):
        depth += (character == "{") - (character == "}")
        if not depth:
            return rest[:at]
    return ""


def _plain(number: str) -> str:
    number = re.sub(r"^(-?)\.", r"\g<1>0.", number.replace(",", ""))
    return number.rstrip("0").rstrip(".") if "." in number and "/" not in number else number


class MathGrader:
    def is_right(self, solution: str, answer: str) -> bool:
        given = final_answer(solution)
        return given is not None and same_answer(bare(_boxed(answer) or answer), given)
