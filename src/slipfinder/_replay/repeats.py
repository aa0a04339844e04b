"""How likely the model is to do each step again. One that it always repeats decided nothing."""

from typing import NamedTuple

import numpy as np

from slipfinder._replay.falls import Array

_CHANCES = np.array([0.999, 0.99, 0.96, 0.9, 0.8, 0.6, 0.4, 0.2, 0.03])
# How often each of those chances is met: at a slip, and at any other step.
_OF_A_SLIP = np.array([0.002, 0.05, 0.1, 0.128, 0.12, 0.18, 0.18, 0.12, 0.12])
_OF_OTHERS = np.array([0.6, 0.12, 0.06, 0.04, 0.04, 0.04, 0.03, 0.03, 0.04])
_WRONG = np.array([0, 0.02, 0.1, 0.3, 0.5, 0.65, 0.75, 0.75, 0.75])  # a step with that chance
_FIRMNESS = 8  # of `_OF_OTHERS`, in steps, against what this run's own steps show
_SHARPER, _SPREAD = 1.2, 1.5  # of a chance's logit, against that of the confidence
# Where a model repeats this share of its steps or more, nearly every other action is an error.
_STEADY, _OWN_ERRORS = 0.8, 0.96


class Repeats(NamedTuple):
    """Each array has a value for each step."""

    if_slip: Array  # its chance of being repeated, if it is the slip
    if_not: Array
    odds: Array  # the likelihood ratio of its being the slip
    own_errors: float  # the share of steps at which any other action is an error

    @classmethod
    def unseen(cls, steps: int) -> "Repeats":
        """Without their messages, replays are taken to differ at once."""
        return cls(np.zeros(steps), np.zeros(steps), np.ones(steps), 0)

    @classmethod
    def given(cls, repeated: Array, differed: Array, confidence: Array) -> "Repeats":
        """`confidence` is NaN where it is not known."""
        logs = np.outer(repeated, np.log(_CHANCES)) + np.outer(differed, np.log1p(-_CHANCES))
        gaps = _logit(_CHANCES) - _logit(confidence, _SHARPER)[:, None]
        logs -= np.nan_to_num(gaps / _SPREAD) ** 2 / 2
        fits = np.exp(logs - logs.max(axis=1, keepdims=True))
        usual = _OF_OTHERS
        for _ in range(5):
            shares = fits * usual / (fits @ usual)[:, None]
            usual = (_FIRMNESS * _OF_OTHERS + shares.sum(axis=0)) / (_FIRMNESS + len(fits))
        if_slip, if_not = (fits @ (each * _CHANCES) / (fits @ each) for each in (_OF_A_SLIP, usual))
        steadiness = min(if_not.mean() / _STEADY, 1) ** 2
        # As in the rule `first-slip`, all steps before the slip have to be right.
        of_right = usual * (1 - steadiness * _WRONG)
        is_right = (fits @ of_right) / of_right.sum() / (fits @ usual)
        earlier = np.cumsum(np.log(is_right)) - np.log(is_right)
        odds = (fits @ _OF_A_SLIP) / (fits @ usual) * np.exp((earlier - earlier.max()).clip(-30))
        return cls(if_slip, if_not, odds, _OWN_ERRORS * steadiness)

    def chances(self, p_decisive: Array) -> Array:
        return p_decisive * self.if_slip + (1 - p_decisive) * self.if_not


def from_each_place(chances: Array, on_leaving: Array) -> Array:
    """What a replay from each place can expect, given what it gets for leaving at each."""
    expected = on_leaving.copy()
    for place in reversed(np.flatnonzero(chances).tolist()):
        expected[place] += chances[place] * (expected[place + 1] - expected[place])
    return expected


def _logit(chance: Array, times: float = 1) -> Array:
    chance = chance.clip(1e-9, 1 - 1e-9)
    return np.asarray((times * np.log(chance / (1 - chance))).clip(-3.5, 7))
