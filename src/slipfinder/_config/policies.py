"""The names of repair policies."""

import re
from collections.abc import Container
from typing import NamedTuple

from slipfinder._errors import SlipfinderError, suggest

WAYS = ("reverse", "alone", "resample", "escalate")  # the one-model ways, best first
_PLACES = ("random", "every", "true")
REPAIRS = ("located", *WAYS)
_WHOLE = ("none", "greedy-redo", "restart", "stronger")


class Policy(NamedTuple):
    name: str
    kind: str
    where: str = ""  # empty for the doubtful steps
    votes: int = 0

    @classmethod
    def parse(cls, name: str) -> "Policy":
        kind, _, last = name.rpartition("-")
        if name in (*_WHOLE, *REPAIRS):
            return cls(name, name)
        if kind in WAYS and last in _PLACES:
            return cls(name, kind, last)
        if kind in ("vote", "weighted-vote") and re.fullmatch(r"[3-9]|[1-9][0-9]", last):
            return cls(name, kind, votes=int(last))
        placed = [f"{way}-{place}" for way in WAYS for place in _PLACES]
        known = [*_WHOLE, *REPAIRS, *placed, "vote-3", "weighted-vote-3"]
        raise SlipfinderError(f"unknown policy '{name}'; {suggest(name, known)}")

    @staticmethod
    def leading(names: Container[str]) -> str | None:
        """The policy that speaks for repair. It is fixed beforehand, not picked by its result."""
        return next((name for name in REPAIRS if name in names), None)

    @property
    def needs_stronger(self) -> bool:
        return self.kind in ("escalate", "stronger")

    @property
    def uses_labels(self) -> bool:
        return self.where == "true"
