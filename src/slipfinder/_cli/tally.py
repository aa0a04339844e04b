"""What many locations come to, in memory that does not grow with their number."""

from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slipfinder._localize.locator import Location

_MOST_KINDS = 100  # of notes, and of categories


class Tally:
    def __init__(self) -> None:
        self.verdicts, self.notes, self.categories = Counter[str](), Counter[str](), Counter[str]()
        self.examples: dict[str, str] = {}  # by category
        self.tokens = self.doubted = 0
        self.first_doubt = ""

    def add(self, location: "Location") -> None:
        self.verdicts[location.verdict] += 1
        self.tokens += location.tokens
        if location.doubts:
            self.doubted += 1
            self.first_doubt = self.first_doubt or f"{location.id}: {location.doubts[0]}"
        for note in location.notes:
            _count(self.notes, note)
        if location.category and _count(self.categories, location.category):
            example = f"{location.id}, step {location.suspect}: {location.reason or ''}"
            self.examples.setdefault(location.category, example)


def _count(counts: Counter[str], key: str) -> bool:
    if fits := key in counts or len(counts) < _MOST_KINDS:
        counts[key] += 1
    return fits
