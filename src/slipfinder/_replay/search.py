"""The search by replays: what to try next, and when to stop."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from slipfinder._models.driver import Program, together
from slipfinder._replay.evidence import Asked, Seen, Showing, wording_decides
from slipfinder._replay.falls import FLAT, LEVELS, Array, Curves, entropy

SURE = 0.9  # of one step, to call it the slip
_SURE_OF_NONE = 0.97  # that the rate never falls
_HELD = 0.95  # the share of the posterior that the candidates hold
_FRESH = 2  # failures, to confirm what an interrupted search saw
_AT_THE_END = 0.8  # of the last step or none, before the whole trace is tested again
_STARTING = 3  # what starting the agent and its tools costs, in calls
# What a move has to tell, in nats for the cost of a whole run: before any replay passed, and after.
_WORTH, _WORTH_NEAR_A_PROOF = 0.05, 0.004
# The same, where single calls cannot be had: for the user's replays, and our own model's.
_WORTH_A_REPLAY, _WORTH_OUR_OWN = 0.03, 0.01
# The prior chance that a recording failed by bad luck, by what its test has shown of itself.
_UNTRIED, _STEADY, _FLAKY = 0.25, 0.02, 0.75
_HOPELESS = 0.05  # a pass rate from the start
_KEPT_FAILURES = 4  # of replays that keep a slip and go on live, before it is proved
_UNFORCED = 4  # plain replays, to see whether other wording alone saves a run
MOST_ASKED = 32  # calls for one step, for each replay that it then gets


class Move(NamedTuple):
    """Replay from a place; `ask` only for the next step again; or `force` one that was got so."""

    keep: int
    kind: Literal["replay", "ask", "force"] = "replay"


Replay = Callable[[Move, int], Program[Seen]]  # also gets how many began there before
AskAgain = Callable[[int], Program[Asked | None]]


def _chance_of_bad_luck(retests: Sequence[bool]) -> float:
    """It falls with each failed run that failed again, for as long as none has passed."""
    if any(retests):
        return _FLAKY
    return max(_UNTRIED * float(np.mean((1 - LEVELS[1:]) ** len(retests))), _STEADY)


class ReplaySearch:
    def __init__(
        self,
        prior: Array,
        most: int,
        surely_fails: bool = False,
        confidence: Array | None = None,
        can_ask: bool = False,
        retests: Sequence[bool] = (),
    ) -> None:
        """`retests` are those of earlier searches with the same test."""
        self.most, self._surely_fails, self._can_ask = most, surely_fails, can_ask
        self._curves = Curves(
            prior, surely_fails, _chance_of_bad_luck(retests) if can_ask else FLAT
        )
        self._confidence = np.full(len(prior), np.nan) if confidence is None else confidence
        self.seen: list[Seen] = []
        self.asked: list[Asked] = []
        self.unanswered = np.zeros(len(prior) + 1)  # calls for a step that got no reply
        self.by_words = False
        self.now = self._showing()

    @property
    def replays(self) -> int:
        return len(self.seen)

    @property
    def retests(self) -> list[bool]:
        """The outcomes of the replays that did every step as the failed run had."""
        whole = (each for each in self.seen if each.shared == len(self._confidence))
        return [each.passed for each in whole if each.passed is not None]

    @property
    def suspect(self) -> int:
        return int(np.argmax(self.now.belief.p_decisive)) + 1

    @property
    def verdict(self) -> str:
        return "unclear" if self._to_confirm() else self._indicated

    @property
    def never_falls(self) -> bool:
        return self.now.belief.p_no_fall - self.now.belief.p_never >= _SURE_OF_NONE

    @property
    def candidates(self) -> list[int]:
        chances = self.now.belief.p_decisive
        order = np.argsort(-chances, kind="stable")
        count = np.searchsorted(np.cumsum(chances[order]), _HELD * chances.sum()) + 1
        return sorted((order[:count] + 1).tolist())

    def add(self, *seen: Seen) -> None:
        self.seen += seen
        self.by_words |= wording_decides(self.seen, self.asked)
        self.now = self._showing()

    def next_moves(self, at_once: int) -> list[Move]:
        """Empty when the search is over."""
        room = min(at_once, self.most - self.replays)
        if self.verdict != "unclear" or self.never_falls or room < 1:
            return []
        if unconfirmed := self._to_confirm():
            return list(map(Move, unconfirmed[:room]))
        if self._can_ask:
            return self._worthwhile()[:room] or self._to_retest()
        moves, expected = [Move(self._best_place(self.now))], self._showing() if room > 1 else None
        while expected and len(moves) < room:
            expected.expecting(moves[-1].keep)
            moves.append(Move(self._best_place(expected)))
        return moves

    def run(self, replay: Replay, at_once: int, ask_again: AskAgain | None = None) -> Program[None]:
        def ask(keep: int) -> Program[None]:
            assert ask_again
            if asked := (yield from ask_again(keep)):
                self.asked.append(asked)
            else:
                self.unanswered[keep] += 1

        while moves := self.next_moves(at_once):
            yield from together([ask(move.keep) for move in moves if move.kind == "ask"])
            replays = [move for move in moves if move.kind != "ask"]
            places = [each.keep for each in self.seen] + [move.keep for move in replays]
            numbers = [places[:n].count(places[n]) for n in range(self.replays, len(places))]
            self.add(*(yield from together(list(map(replay, replays, numbers)))))

    def _showing(self) -> Showing:
        evidence = self._confidence, self.seen, self.asked
        return Showing(self._curves, *evidence, self._can_ask, self.by_words)

    @property
    def _indicated(self) -> str:
        """No prior makes a slip: a replay must have passed before it, and one failed after it."""
        now, suspect = self.now, self.suspect
        has_failed = self._surely_fails or (now.tried - now.passed)[suspect:].any()
        if now.passed[:suspect].any() and has_failed and now.belief.p_decisive.max() >= SURE:
            return "slip"
        if now.passed.any():
            return "unclear"
        if not now.sees_actions:
            is_hopeless = now.tried[0] > 0 and now.belief.p_never >= _SURE_OF_NONE
        else:
            is_done = not self._worthwhile() if self._can_ask else self._is_exhausted()
            is_hopeless = is_done and now.from_each_place(now.belief.rates)[0] < _HOPELESS
        return "always-fails" if is_hopeless else "unclear"

    def _is_exhausted(self) -> bool:
        is_tried = any(each.keep == 0 and each.passed is False for each in self.seen)
        least = _WORTH_OUR_OWN if self._surely_fails else _WORTH_A_REPLAY
        return is_tried and self._gains(self.now).max() < least

    def _to_confirm(self) -> list[int]:
        """Where plain replays have yet to bear out the verdict that the evidence points to."""
        if (indicated := self._indicated) == "unclear":
            return []
        if indicated == "slip" and self._may_recover():
            return [self.suspect]
        return self._unconfirmed_by_words(indicated) or self._unconfirmed_afresh(indicated)

    def _to_retest(self) -> list[Move]:
        """Where nothing has passed, bad luck may be all that is left to rule out."""
        is_open = not self.now.passed.any() and len(self.retests) < _KEPT_FAILURES
        return [Move(len(self._confidence))] if is_open and not self.now.unknown[-1] else []

    def _may_recover(self) -> bool:
        """Whether too few replays have kept the suspect, done all the rest live, and failed."""
        if self._surely_fails or not self.now.sees_actions:
            return False
        failed = (each for each in self.seen if each.passed is False and not each.was_forced)
        kept = sum(each.keep <= self.suspect <= self.now.place_of(each) for each in failed)
        return kept < _KEPT_FAILURES

    def _unconfirmed_by_words(self, indicated: str) -> list[int]:
        """Rewording is taken to change nothing. Test that, where the verdict rests on it."""
        if self.by_words or not self.now.sees_actions:
            return []
        after = self.suspect if indicated == "slip" else 0
        saved = [each for each in self.seen if each.passed and each.shared == after - 1]
        if saved and all(each.reworded is not None for each in saved):
            return [after - 1]
        is_reworded = any(each.was_reworded and each.keep >= after for each in self.asked)
        plain = sum(each.keep == after and not each.was_forced for each in self.seen)
        return [after] if is_reworded and plain < _UNFORCED else []

    def _unconfirmed_afresh(self, indicated: str) -> list[int]:
        """The replays of an interrupted search only guide this one."""
        if not any(each.is_earlier for each in self.seen):
            return []
        fresh = [each for each in self.seen if not each.is_earlier]

        def count(keep: int, passed: bool) -> int:
            return sum((each.keep, each.passed) == (keep, passed) for each in fresh)

        if indicated == "always-fails":
            return [0] if count(0, False) < _FRESH else []
        before, after = self.suspect - 1, self.suspect
        lacking = {before: not count(before, True), after: count(after, False) < _FRESH}
        return [keep for keep in lacking if lacking[keep]]

    def _telling(self, now: Showing) -> tuple[Array, Array]:
        """By place: what one draw of the next step would tell, and a replay that leaves there."""
        p_decisive, (if_slip, if_not, *_) = now.belief.p_decisive, now.repeats
        within = p_decisive * entropy(if_slip) + (1 - p_decisive) * entropy(if_not)
        leaving = now.belief.gains(now.sees_actions)
        # Only testing the whole trace again can tell a last step's slip from bad luck.
        is_at_the_end = p_decisive[-1] + now.belief.p_no_fall - now.belief.p_never > _AT_THE_END
        if self._surely_fails or not (is_at_the_end or self._can_ask):
            leaving[-1] = 0
        return np.append(entropy(now.chances) - within, 0), leaving

    def _after_a_draw(self, now: Showing) -> Array:
        """What a step that is drawn once tells: by itself, and by the replay if it differs."""
        drawing, leaving = self._telling(now)
        differs, if_slip = (np.append(1 - each, 1) for each in (now.chances, now.repeats.if_slip))
        return np.asarray(drawing + np.minimum(if_slip * leaving, differs * np.log(2)))

    def _gains(self, now: Showing) -> Array:
        differs = np.append(1 - now.chances, 1)
        return now.from_each_place(self._after_a_draw(now) / differs)

    def _best_place(self, now: Showing) -> int:
        began = np.bincount([each.keep for each in self.seen], minlength=len(now.tried))
        answered = 1 - now.unknown / (1 + began)  # some places only time out
        return int(np.argmax(self._gains(now) * answered))

    def _worthwhile(self) -> list[Move]:
        """The moves that tell enough for what they cost, best first."""
        now = self.now
        steps = len(now.chances)
        used = np.bincount([e.keep for e in self.seen if e.was_forced], minlength=steps + 1)
        got = [e.keep for e in self.asked if e.differed or (self.by_words and e.was_reworded)]
        has_other = np.bincount(got, minlength=steps + 1) > used
        has_other[-1] = True  # with all steps kept, there is nothing to ask for
        replay_costs = _STARTING + np.arange(steps, -1, -1)
        ask_costs = 1 + np.append(1 - now.chances, 1) * replay_costs
        worth = np.where(
            has_other, self._telling(now)[1] / replay_costs, self._after_a_draw(now) / ask_costs
        )
        worth *= (_STARTING + steps) / (1 + now.unknown + self.unanswered) ** 2
        worth[~has_other & (now.repeated >= MOST_ASKED * (1 + used))] = 0
        least = _WORTH_NEAR_A_PROOF if now.passed.any() else _WORTH
        best = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth >= least)]
        forced = (Move(keep, "force" if has_other[keep] else "ask") for keep in best.tolist())
        return [Move(steps) if move.keep == steps else move for move in forced]
