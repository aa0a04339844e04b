"""What replays and single calls have shown of one failed run, and the belief that follows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from slipfinder._replay.falls import Array, Curves
from slipfinder._replay.repeats import Repeats, from_each_place

_MISSED = 3  # passes that were to be expected, and did not come


class Seen(NamedTuple):
    """One replay."""

    keep: int
    passed: bool | None
    shared: int | None = None  # first steps that did what the failed run's did, if that is known
    reworded: int | None = None  # how many came before the first that only had other words
    was_forced: bool = False  # to take another action, so that its doing so shows nothing
    is_earlier: bool = False  # from an interrupted search, since which the agent may have changed


class Asked(NamedTuple):
    """One call for a step again."""

    keep: int
    differed: bool  # in what it does
    was_reworded: bool = False


def wording_decides(seen: list[Seen], asked: list[Asked]) -> bool:
    """Whether a step is put right only after earlier ones were reworded, as when a sum is."""
    known = [each for each in seen if each.shared is not None and each.passed is not None]
    for place in {each.shared for each in known if each.passed and each.reworded is not None}:
        reaching = [each for each in known if each.keep <= (place or 0) <= (each.shared or 0)]
        loose = [e for e in reaching if e.reworded is not None and e.reworded < (place or 0)]
        exact = [each for each in reaching if each not in loose]
        rate = sum(bool(e.passed) and e.shared == place for e in loose) / (len(loose) + 1)
        draws = sum(not e.was_forced for e in exact) + sum(e.keep == place for e in asked)
        if not any(e.passed and e.shared == place for e in exact) and draws * rate >= _MISSED:
            return True
    return False


class Showing:
    """Counts are by place, which is a number of steps from 0 to all.

    A replay counts where it left the failed run. Unless that is known of all, each counts where
    it began. `by_words`, a step that was only reworded has left it too.
    """

    def __init__(
        self,
        curves: Curves,
        confidence: Array,
        seen: list[Seen],
        asked: list[Asked],
        can_ask: bool,
        by_words: bool,
    ) -> None:
        steps, decided = len(confidence), [each for each in seen if each.passed is not None]
        are_known = bool(decided) and all(each.shared is not None for each in decided)
        self.sees_actions, self._curves, self._by_words = can_ask or are_known, curves, by_words
        self.tried, self.passed, self.unknown = np.zeros((3, steps + 1))
        self.repeated, self.differed = np.zeros((2, steps + 1))
        for each in seen:
            self._count(each)
        for keep, differed, was_reworded in asked:
            has_left = differed or (by_words and was_reworded)
            (self.differed if has_left else self.repeated)[keep] += 1
        self.repeats = Repeats.unseen(steps)
        if self.sees_actions:
            hints = np.full(steps, np.nan) if by_words else confidence
            self.repeats = Repeats.given(self.repeated[:-1], self.differed[:-1], hints)
        self.belief = curves.given(self.tried, self.passed, *self.repeats[2:])

    def place_of(self, seen: Seen) -> int:
        if not self.sees_actions or seen.shared is None:
            return seen.keep
        return seen.reworded if self._by_words and seen.reworded is not None else seen.shared

    @cached_property
    def chances(self) -> Array:
        """Of each step's being repeated."""
        return self.repeats.chances(self.belief.p_decisive)

    def from_each_place(self, on_leaving: Array) -> Array:
        return from_each_place(self.chances, on_leaving)

    def expecting(self, keep: int) -> None:
        """Count a replay that is under way as its expected outcome."""
        leaves = np.append(1 - self.chances, 1)[keep:]
        there = leaves * np.cumprod(np.append(1, self.chances[keep:]))
        self.tried[keep:] += there
        self.passed[keep:] += there * self.belief.rates[keep:]
        self.belief = self._curves.given(self.tried, self.passed, *self.repeats[2:])

    def _count(self, seen: Seen) -> None:
        place = self.place_of(seen)
        if seen.passed is None:
            self.unknown[seen.keep] += 1
            return
        self.tried[place] += 1
        self.passed[place] += int(seen.passed)
        if seen.was_forced and place > seen.keep:  # its other words were got for this purpose
            return
        self.repeated[seen.keep : place] += 1
        self.differed[place] += int(not seen.was_forced)
