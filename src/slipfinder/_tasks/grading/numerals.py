"""Dates, times, ranges, scores and numbers in a base, which are compared as written."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from slipfinder._tasks.grading.notation import undressed

_MERIDIEM = r"(?: ?[ap]\.? ?m\b\.?)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY, _END = r"\d{1,2}(?:st|nd|rd|th)?", r"\d+(?:[.:]\d+)?"
_UNIT = re.compile(r"(?<=\d) [a-z]{3,}$")
_SHAPES = [
    re.compile(rf"(?<![\w./:-])(?:{shape})(?![\w/:-]|\.\d)", re.IGNORECASE)
    for shape in (
        r"\d{1,4}([/.-])\d{1,2}\1\d{1,4}",  # a date
        rf"(?:{_DAY} (?:of )?{_MONTH}|{_MONTH}\.? {_DAY})(?:,? \d{{4}})?",
        rf"\d+(?: ?: ?\d+)+{_MERIDIEM}?|\d{{1,2}}{_MERIDIEM}",  # a time or a ratio
        rf"{_END}(?: ?- ?{_END})+",  # a range, a score or a telephone number
        r"[\dA-F]+_\{?\d+\}?",  # a number in a base
    )
]


class Numeral(NamedTuple):
    shape: re.Pattern[str]
    text: str

    @classmethod
    def of(cls, answer: str) -> "Numeral | None":
        """The answer, if it is nothing but such a numeral, with or without a unit."""
        whole = _plain(answer).removesuffix(".")
        texts = whole, _UNIT.sub("", whole)
        return next((cls(s, text) for text in texts for s in _SHAPES if s.fullmatch(text)), None)

    def last_in(self, clause: str) -> "Numeral | None":
        """The clause's last numeral of this one's shape."""
        found = [match[0] for match in self.shape.finditer(_plain(clause))]
        return Numeral(self.shape, found[-1]) if found else None

    def is_same(self, other: "Numeral") -> bool:
        """A time that does not say a.m. or p.m. may be either, or on a clock of 24 hours."""
        (digits, half), (other_digits, other_half) = self._parts, other._parts
        if bool(half) != bool(other_half) and self._on_24_hours == other._on_24_hours:
            return True
        return digits == other_digits and (half == other_half or not (half and other_half))

    @property
    def _on_24_hours(self) -> list[str]:
        (hour, *rest), half = self._parts
        if half:
            hour = str(int(hour or 0) % 12 + (12 if half == "p" else 0)).lstrip("0")
        return [hour, *rest]

    @property
    def _parts(self) -> tuple[list[str], str]:
        meridiem = re.search(r"([ap])\.? ?m\.?$", self.text.lower())
        body = self.text.lower()[: meridiem.start() if meridiem else None]
        if month := re.search(_MONTH, body):
            return [month[0][:3], *(n.lstrip("0") for n in re.findall(r"\d+", body))], ""
        if meridiem and ":" not in body:
            body += ":00"
        if "-" in body and "/" not in body and ":" not in body:  # a range, whose ends are decimals
            return [f"{Decimal(end).normalize():f}" for end in re.findall(_END, body)], ""
        digits = [group.lstrip("0") for group in re.findall(r"[\da-f]+", body)]
        return digits, meridiem[1] if meridiem else ""


def _plain(text: str) -> str:
    text = re.sub(r"\\(?:text\w*|math\w*|mbox)\s*\{([^{}]*)\}", r" \1", text)
    text = re.sub(r"[₀-₉]+", lambda low: "_" + unicodedata.normalize("NFKC", low[0]), text)
    return " ".join(undressed(text).split())
