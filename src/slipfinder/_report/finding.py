"""One question of the report, and its answer."""

from typing import NamedTuple

from slipfinder._report.words import percent


class Bar(NamedTuple):
    label: str
    share: float

    @property
    def shown(self) -> str:
        return percent(self.share)


class Finding(NamedTuple):
    question: str
    lead: str  # the answer in a few words
    sentence: str  # what the number is
    text: str = ""  # the evidence, with its intervals
    bars: tuple[Bar, ...] = ()  # the number, and what it is compared with

    @property
    def number(self) -> str:
        return self.bars[0].shown if self.bars else ""
