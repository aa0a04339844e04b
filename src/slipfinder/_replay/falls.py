"""Where the pass rate of replays falls most: an exact posterior, from a hidden Markov model.

The rate after so many kept steps is one of a few levels. It has one largest fall, at the decisive
step, or none at all. Before and after that it may move by less, since real curves fall in stages.
A hidden state is the size of the largest fall, the level, and a phase: before the decisive step,
at it, or after it.

Where it is known at which step a replay left the failed run, it counts there. The level is then
the pass rate after another action at that step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LEVELS = np.array([0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
_SIZES = range(2, len(LEVELS))  # of the largest fall, in levels
_FALLS, _RISES = 2.0, 0.5  # the lesser moves that a curve is expected to have
_NEVER, FLAT = 0.1, 0.15  # the prior chances that no replay passes, and that the rate never falls
_ENDS_HIGHER = 0.05  # the weight of each level but the lowest, once all steps are kept
_DROP = np.subtract.outer(
    np.arange(len(LEVELS)), np.arange(len(LEVELS))
)  # from one level to another


_BEFORE, _AT, _AFTER, _NO_FALL = range(4)


class Belief(NamedTuple):
    """`joint[keep, phase, level]`. The phase is that of the next step, or else "no fall at all"."""

    joint: Array

    @property
    def p_decisive(self) -> Array:
        return np.asarray(self.joint[:-1, _AT].sum(axis=1))

    @property
    def p_no_fall(self) -> float:
        return float(self.joint[0, _NO_FALL].sum())

    @property
    def p_never(self) -> float:
        """The chance that replays do not pass even from the start."""
        return float(self.joint[0, _NO_FALL, 0])

    @property
    def rates(self) -> Array:
        return np.asarray(self.joint.sum(axis=1) @ LEVELS)

    def rate_quantile(self, share: float) -> Array:
        below = self.joint.sum(axis=1).cumsum(axis=1)
        return np.asarray(LEVELS[np.argmax(below >= share, axis=1)])

    def gains(self, leaves_there: bool) -> Array:
        """What a replay at each place would tell of its side of the fall, as mutual information.

        One that is known to leave the run there also tells whether that very step is the fall.
        """
        starts = [_BEFORE, _AT, _AFTER, _NO_FALL] if leaves_there else [_BEFORE, _AFTER, _NO_FALL]
        sides = np.add.reduceat(self.joint, starts, axis=1)
        chances = sides.sum(axis=2)
        within = (sides @ LEVELS) / np.maximum(chances, 1e-300)
        return np.asarray(entropy(self.rates) - (chances * entropy(within)).sum(axis=1))


def entropy(chance: Array) -> Array:
    chance = chance.clip(1e-9, 1 - 1e-9)
    return np.asarray(-chance * np.log(chance) - (1 - chance) * np.log1p(-chance))


class Curves:
    """The prior over curves. `prior` is each step's chance of being the decisive one.

    If the trace `surely_fails`, its rate with all steps kept is known to be the lowest.
    """

    def __init__(self, prior: Array, surely_fails: bool, flat: float = FLAT) -> None:
        steps, levels, chains = len(prior), len(LEVELS), len(_SIZES) + 1
        # One chain for each size, and a last one that has no fall and stays in its first phase.
        moves = np.zeros((chains, 3, levels, 3, levels))
        for chain, size in enumerate(_SIZES):
            for old, new in ((_BEFORE, _BEFORE), (_BEFORE, _AT), (_AFTER, _AFTER)):
                moves[chain, old, :, new] = _lesser_moves(size, steps)
            moves[chain, _AT, :, _AFTER] = size == _DROP
        moves[-1, _BEFORE, :, _BEFORE] = np.eye(levels)
        self._moves = moves.reshape(chains, 3 * levels, 3 * levels)
        self._start, self._end = np.zeros((2, chains, 3, levels))
        self._start[:-1, :_AFTER] = 1
        self._end[:-1, _AFTER] = [1, *[0 if surely_fails else _ENDS_HIGHER] * (levels - 1)]
        self._end[-1, _BEFORE] = [1, *[0 if surely_fails else 1] * (levels - 1)]
        # Scale the weights so that, with no replay, the chances are those that were asked for.
        self._prior, self._weights, nothing = prior, np.ones(steps), np.zeros(steps + 1)
        self._weights = prior / self.given(nothing, nothing).p_decisive
        fits = self._fits(np.ones((steps + 1, 1)), np.ones((steps + 1, 1)), np.ones(steps))
        mass = self._swept(self._start, self._moves, fits, scales=False)[-1] * self._end
        self._start *= (1 - _NEVER - flat) / mass.sum()
        self._start[-1, _BEFORE] = [_NEVER, *[flat / (levels - 1)] * (levels - 1)]

    def given(
        self, tried: Array, passed: Array, odds: Array | None = None, own_errors: float = 0
    ) -> Belief:
        """The posterior, from the replays that were tried and passed at each place.

        `odds` is other evidence of which step is decisive, as likelihood ratios. `own_errors` is
        the share of the other steps at which any other action is itself an error.
        """
        odds = np.ones(len(self._prior)) if odds is None else odds / (odds @ self._prior)
        logs = np.outer(passed, np.log(LEVELS)) + np.outer(tried - passed, np.log1p(-LEVELS))
        plain = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-100))
        erring = own_errors * plain[:, :1]
        mixed = (1 - own_errors) * plain + erring
        fits = self._fits(plain, mixed, odds)
        ahead = self._swept(self._start, self._moves, fits)
        behind = self._swept(self._end, self._moves.mT, fits[::-1])[::-1]
        both = ahead * behind * fits
        joint = np.concatenate([both[:, :-1].sum(axis=1), both[:, -1, :1]], axis=1)
        errs = joint[:-1, _BEFORE] * (erring / mixed)[:-1]  # there, the rate is the lowest
        joint[:-1, _BEFORE] -= errs
        joint[:-1, _BEFORE, 0] += errs.sum(axis=1)
        return Belief(joint / joint.sum(axis=(1, 2), keepdims=True))

    def _fits(self, plain: Array, mixed: Array, odds: Array) -> Array:
        """How well each state explains the replays at each place."""
        fits = np.empty((len(plain), *self._start.shape))
        fits[:] = plain[:, None, None]
        fits[:, :-1, _BEFORE] = mixed[:, None]
        fits[:-1, :, _AT] *= (self._weights * odds)[:, None, None]
        return fits

    def _swept(self, first: Array, moves: Array, fits: Array, scales: bool = True) -> Array:
        """The weight of each state at each place, from the replays on one side of it."""
        found = np.empty((len(fits), len(first), 1, first[0].size))
        found[0] = first.reshape(found[0].shape)
        for place, fit in enumerate(fits[:-1].reshape(found[1:].shape)):
            state = found[place] * fit
            np.matmul(state / state.sum() if scales else state, moves, out=found[place + 1])
        return found.reshape(fits.shape)


def _lesser_moves(size: int, steps: int) -> Array:
    """One step's chances of going from level to level, by less than `size`."""
    moves = np.zeros(_DROP.shape)
    for drop, expected in ((_DROP, _FALLS), (-_DROP, _RISES)):
        allowed = (drop > 0) & (drop < size)
        moves += allowed * min(expected / steps, expected / 10) / max(size - 1, 1)
    return np.asarray(moves + np.diag(1 - moves.sum(axis=1)))
