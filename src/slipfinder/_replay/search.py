"""The search by replays: where to replay next, and when to stop."""

from collections.abc import Callable

import numpy as np

from slipfinder._models.driver import Program, together
from slipfinder._replay.falls import Array, Belief, Curves

SURE = 0.9  # of one step, to call it the slip
_SURE_OF_NONE = 0.97  # that the rate never falls
_HELD = 0.95  # the share of the posterior that the candidates hold
_FRESH = 2  # failures, to confirm what an interrupted search saw
_AT_THE_END = 0.8  # of the last step or none, before the whole trace is tested again


class ReplaySearch:
    """Counts are by the number of steps kept, from 0 to all."""

    def __init__(self, prior: Array, most: int, surely_fails: bool = False) -> None:
        self.most, self._surely_fails = most, surely_fails
        self.tried, self.passed, self.unknown = np.zeros((3, len(prior) + 1))
        self._earlier = np.zeros((2, len(prior) + 1))  # failures and passes
        self._curves = Curves(prior, surely_fails)
        self.belief: Belief = self._curves.given(self.tried, self.passed)

    @property
    def replays(self) -> int:
        return int(self.tried.sum() + self.unknown.sum())

    @property
    def suspect(self) -> int:
        return int(np.argmax(self.belief.p_decisive)) + 1

    def count_as_earlier(self, keep: int, passed: bool) -> None:
        """Mark a replay as one of an interrupted search, since which the agent may have changed."""
        self._earlier[int(passed), keep] += 1

    @property
    def verdict(self) -> str:
        return "unclear" if self._to_confirm() else self._indicated

    def _to_confirm(self) -> list[int]:
        """Earlier replays only guide a search. Give where its verdict still lacks a fresh one."""
        if not self._earlier.any() or self._indicated == "unclear":
            return []
        failed, passed = np.array([self.tried - self.passed, self.passed]) - self._earlier
        if self._indicated == "always-fails":
            return [0] if failed[0] < _FRESH else []
        before, after = self.suspect - 1, self.suspect
        return ([] if passed[before] else [before]) + ([after] if failed[after] < _FRESH else [])

    @property
    def _indicated(self) -> str:
        """No prior makes a slip: a replay must have passed before it, and one failed after it."""
        suspect, failed = self.suspect, self.tried - self.passed
        is_seen = self.passed[:suspect].any() and (self._surely_fails or failed[suspect:].any())
        if is_seen and self.belief.p_decisive[suspect - 1] >= SURE:
            return "slip"
        never_passes = self.tried[0] > 0 and not self.passed.any()
        return (
            "always-fails" if never_passes and self.belief.p_never >= _SURE_OF_NONE else "unclear"
        )

    @property
    def never_falls(self) -> bool:
        return self.belief.p_no_fall - self.belief.p_never >= _SURE_OF_NONE

    @property
    def candidates(self) -> list[int]:
        chances = self.belief.p_decisive
        order = np.argsort(-chances, kind="stable")
        count = np.searchsorted(np.cumsum(chances[order]), _HELD * chances.sum()) + 1
        return sorted((order[:count] + 1).tolist())

    def next_places(self, at_once: int) -> list[int]:
        """How many steps each of the next replays keeps. Empty when the search is over."""
        if self.verdict != "unclear" or self.never_falls:
            return []
        if unconfirmed := self._to_confirm():
            return unconfirmed[: min(at_once, self.most - self.replays)]
        places: list[int] = []
        belief, tried, passed = self.belief, self.tried.copy(), self.passed.copy()
        for _ in range(min(at_once, self.most - self.replays)):
            if places:  # a replay that is under way counts as its expected outcome
                tried[places[-1]] += 1
                passed[places[-1]] += belief.rates[places[-1]]
                belief = self._curves.given(tried, passed)
            places.append(self._best_place(belief))
        return places

    def _best_place(self, belief: Belief) -> int:
        answered = (1 + self.tried) / (1 + self.tried + self.unknown)  # some places only time out
        gains = belief.gains * answered
        # Only testing the whole trace again can tell a last step's slip from bad luck.
        is_at_the_end = belief.p_decisive[-1] + belief.p_no_fall - belief.p_never > _AT_THE_END
        return int(np.argmax(gains if is_at_the_end and not self._surely_fails else gains[:-1]))

    def run(
        self, replay: Callable[[int, int], Program[bool | None]], at_once: int
    ) -> Program[None]:
        """`replay` gets the number of steps to keep, and how many replays have kept so many."""
        while places := self.next_places(at_once):
            before = (self.tried + self.unknown).astype(int)
            numbers = [int(before[keep]) + places[:n].count(keep) for n, keep in enumerate(places)]
            outcomes = yield from together(list(map(replay, places, numbers)))
            for keep, outcome in zip(places, outcomes, strict=True):
                (self.unknown if outcome is None else self.tried)[keep] += 1
                self.passed[keep] += 1 if outcome else 0
            self.belief = self._curves.given(self.tried, self.passed)
