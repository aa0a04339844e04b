"""Where the pass rate of replays falls most: an exact posterior, from a hidden Markov model.

The rate after so many kept steps is one of a few levels. It has one largest fall, at the decisive
step, or none at all. Before and after that it may move by less, since real curves fall in stages.
A hidden state is the size of the largest fall, whether it has happened, and the level.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LEVELS = np.array([0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
_SIZES = range(2, len(LEVELS))  # of the largest fall, in levels
_FALLS, _RISES = 2.0, 0.5  # the lesser moves that a curve is expected to have
_NEVER, _FLAT = 0.1, 0.15  # the prior chances that no replay passes, and that the rate never falls
_ENDS_HIGHER = 0.05  # the weight of each level but the lowest, once all steps are kept
_DROP = np.subtract.outer(
    np.arange(len(LEVELS)), np.arange(len(LEVELS))
)  # from one level to another


class Belief(NamedTuple):
    """`joint[keep, phase, level]`.

    The phases are: before the fall, after it, and no fall at all.
    """

    joint: Array

    @property
    def p_decisive(self) -> Array:
        return np.asarray(np.diff(self.joint[:, 1].sum(axis=1)).clip(0, 1))

    @property
    def p_no_fall(self) -> float:
        return float(self.joint[0, 2].sum())

    @property
    def p_never(self) -> float:
        """The chance that replays do not pass even from the start."""
        return float(self.joint[0, 2, 0])

    @property
    def rates(self) -> Array:
        return np.asarray(self.joint.sum(axis=1) @ LEVELS)

    def rate_quantile(self, share: float) -> Array:
        below = self.joint.sum(axis=1).cumsum(axis=1)
        return np.asarray(LEVELS[np.argmax(below >= share, axis=1)])

    @property
    def gains(self) -> Array:
        """What a replay at each place would tell of its side of the fall, as mutual information."""
        phases = self.joint.sum(axis=2)
        within = (self.joint @ LEVELS) / np.maximum(phases, 1e-300)
        return np.asarray(_entropy(self.rates) - (phases * _entropy(within)).sum(axis=1))


def _entropy(chance: Array) -> Array:
    chance = chance.clip(1e-9, 1 - 1e-9)
    return np.asarray(-chance * np.log(chance) - (1 - chance) * np.log1p(-chance))


class Curves:
    """The prior over curves. `prior` is each step's chance of being the decisive one.

    If the trace `surely_fails`, its rate with all steps kept is known to be the lowest.
    """

    def __init__(self, prior: Array, surely_fails: bool) -> None:
        steps, levels = len(prior), len(LEVELS)
        # One chain for each size, and a last one that has no fall and stays in its first phase.
        self._stay = np.zeros((len(_SIZES) + 1, 2 * levels, 2 * levels))
        self._fall = np.zeros_like(self._stay)
        for chain, size in enumerate(_SIZES):
            moves = _lesser_moves(size, steps)
            self._stay[chain, :levels, :levels] = self._stay[chain, levels:, levels:] = moves
            self._fall[chain, :levels, levels:] = size == _DROP
        self._stay[-1] = np.eye(2 * levels)
        self._start, self._end = np.zeros((2, len(_SIZES) + 1, 2 * levels))
        self._start[:-1, :levels] = 1
        self._end[:-1, levels:] = [1, *[0 if surely_fails else _ENDS_HIGHER] * (levels - 1)]
        self._end[-1, :levels] = [1, *[0 if surely_fails else 1] * (levels - 1)]
        self._weights = np.ones(steps)
        # Scale the weights so that, with no replay, the chances are those that were asked for.
        self._weights = prior / self.given(*np.zeros((2, steps + 1))).p_decisive
        mass = self._swept(self._start, np.ones((steps + 1, 2 * levels)), False)[-1] * self._end
        self._start *= (1 - _NEVER - _FLAT) / mass.sum()
        self._start[-1, :levels] = [_NEVER, *[_FLAT / (levels - 1)] * (levels - 1)]

    def given(self, tried: Array, passed: Array) -> Belief:
        """The posterior, from the replays that were tried and passed at each number of
        kept steps.
        """
        logs = np.outer(passed, np.log(LEVELS)) + np.outer(tried - passed, np.log1p(-LEVELS))
        fits = np.tile(np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-100)), 2)
        ahead = self._swept(self._start, fits, False)
        behind = self._swept(self._end, fits[::-1], True)[::-1]
        both = (ahead * behind * fits[:, None]).reshape(len(fits), -1, 2, len(LEVELS))
        joint = np.concatenate([both[:, :-1].sum(axis=1), both[:, -1, :1]], axis=1)
        return Belief(joint / joint.sum(axis=(1, 2), keepdims=True))

    def _swept(self, first: Array, fits: Array, is_backward: bool) -> Array:
        """The weight of each state at each place, from the replays on one side of it."""
        stay, fall, weights = self._stay, self._fall, self._weights
        if is_backward:
            stay, fall, weights = stay.mT, fall.mT, weights[::-1]
        moves, width = np.concatenate([stay, fall], axis=2).copy(), first.shape[1]
        found, has_replays = [first[:, None]], (fits != 1).any(axis=1)
        for place, weight in enumerate(weights):
            state = found[-1]
            if has_replays[place]:
                state = state * fits[place]
                state /= state.sum()
            moved = state @ moves
            found.append(moved[..., :width] + weight * moved[..., width:])
        return np.array(found)[:, :, 0]


def _lesser_moves(size: int, steps: int) -> Array:
    """One step's chances of going from level to level, by less than `size`."""
    moves = np.zeros(_DROP.shape)
    for drop, expected in ((_DROP, _FALLS), (-_DROP, _RISES)):
        allowed = (drop > 0) & (drop < size)
        moves += allowed * min(expected / steps, expected / 10) / max(size - 1, 1)
    return np.asarray(moves + np.diag(1 - moves.sum(axis=1)))
