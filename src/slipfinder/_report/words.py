"""Figures as text, and the form of a finding: one question with its answer."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

Interval = Mapping[str, Any]
NONE = "n/a"


def decimal(value: float | None, sign: str = "") -> str:
    return NONE if value is None else f"{round(value, 2) + 0.0:{sign}.2f}"


def percent(value: float | None) -> str:
    return NONE if value is None else f"{value:.0%}"


def ranged(estimate: Interval, sign: str = "") -> str:
    """For a table: 0.67 (0.55 to 0.78)."""
    value, low, high = (decimal(estimate[key], sign) for key in ("value", "low", "high"))
    return value if estimate["low"] is None else f"{value} ({low} to {high})"


def share(estimate: Interval) -> str:
    """For a sentence: 67% (55% to 78%)."""
    value, low, high = (percent(estimate[key]) for key in ("value", "low", "high"))
    return value if estimate["low"] is None else f"{value} ({low} to {high})"


def points(estimate: Interval) -> str:
    """A difference of shares: +10.8 points (+2.1 to +20.4)."""
    value, low, high = (f"{100 * (estimate[key] or 0):+.1f}" for key in ("value", "low", "high"))
    return f"{value} points" + ("" if estimate["low"] is None else f" ({low} to {high})")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def by_signal(text: str, signal: str) -> str:
    """Our own words about confidence, with the name of the signal that stood in its place."""
    if signal == "confidence":
        return text
    return re.sub(r"\b[Cc]onfidences?\b(?! under)", f"'{signal}'", text)


class Bar(NamedTuple):
    label: str
    share: float

    @property
    def shown(self) -> str:
        return percent(self.share)


class Takeaway(NamedTuple):
    question: str
    lead: str  # the answer in a few words
    sentence: str  # what the number is
    text: str = ""  # the evidence, with its intervals
    bars: tuple[Bar, ...] = ()  # the number, and what it is compared with

    @property
    def number(self) -> str:
        return self.bars[0].shown if self.bars else ""
