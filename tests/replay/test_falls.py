"""The posterior over falls, against a sum over every curve."""

from itertools import product

import numpy as np
import pytest

from slipfinder._models.driver import done, run
from slipfinder._replay import falls
from slipfinder._replay.evidence import Asked, Seen
from slipfinder._replay.falls import LEVELS, Curves
from slipfinder._replay.repeats import Repeats
from slipfinder._replay.search import ReplaySearch


def test_with_no_replay_it_is_the_prior():
    prior = np.array([0.1, 0.6, 0.3])
    belief = Curves(prior, False).given(np.zeros(4), np.zeros(4))
    assert belief.p_decisive == pytest.approx(0.75 * prior)
    assert (belief.p_never, belief.p_no_fall) == pytest.approx((0.1, 0.25))


def test_it_is_the_sum_over_every_curve():
    rng, steps = np.random.default_rng(0), 3
    tried = rng.integers(0, 6, steps + 1)
    passed = rng.binomial(tried, [0.8, 0.6, 0.1, 0])
    moves = {size: falls._lesser_moves(size, steps) for size in range(2, 11)}
    before, after, flat = np.zeros(steps), np.zeros(steps), 0
    for levels in product(range(11), repeat=steps + 1):
        rates, drops = LEVELS[[*levels]], -np.diff(levels)
        fit, at = np.prod(rates**passed * (1 - rates) ** (tried - passed)), np.argmax(drops)
        if not drops.any():
            flat += fit * (0.015 if levels[0] else 0.1)
        elif drops[at] >= 2:
            others = [moves[drops[at]][levels[n], levels[n + 1]] for n in range(steps) if n != at]
            weight = np.prod(others) * (0.05 if levels[-1] else 1)
            before[at] += weight
            after[at] += weight * fit
    expected = 0.75 / steps * after / before
    belief = Curves(np.full(steps, 1 / steps), False).given(tried, passed)
    assert belief.p_decisive == pytest.approx(expected / (expected.sum() + flat))


def searched(rates, seed, most=64):
    rng, search = (
        np.random.default_rng(seed),
        ReplaySearch(np.full(len(rates) - 1, 1 / (len(rates) - 1)), most),
    )
    run(search.run(lambda move, _: done(Seen(move.keep, rng.random() < rates[move.keep])), 1))
    return search


def test_of_two_falls_it_names_the_larger():
    rates = [0.95] * 4 + [0.75] * 5 + [0.02] * 4
    assert [searched(rates, seed, 200).suspect for seed in range(5)] == [9] * 5


def test_a_last_steps_slip_is_told_from_a_rate_that_never_falls():
    last, flat = searched([1] * 6 + [0], 0), searched([1] * 7, 0)
    assert (last.verdict, last.suspect) == ("slip", 6)
    assert (flat.verdict, flat.never_falls) == ("unclear", True)


def test_of_two_unsteady_steps_the_first_is_the_likelier_slip():
    differed = np.zeros(12)
    differed[[3, 8]] = 10
    odds = Repeats.given(20 - differed, differed, np.full(12, np.nan)).odds
    assert odds[3] > 1.5 * odds[8] > 10 * odds[0]


def test_where_every_step_differs_none_is_favoured_for_being_early():
    odds = Repeats.given(np.zeros(30), np.full(30, 8), np.full(30, np.nan)).odds
    assert odds.max() < 1.1 * odds.min()


def of_a_recording(turns, seed, retests=(), by_chance=0):
    """Each turn is its chance of being repeated, and the pass rate after another action."""
    rng, steps = np.random.default_rng(seed), len(turns)
    search = ReplaySearch(np.full(steps, 1 / steps), 64, can_ask=True, retests=retests)

    def differs(keep):
        return rng.random() >= turns[keep][0]

    def replay(move, _):
        is_forced = move.kind == "force"
        left = move.keep if is_forced else next(filter(differs, range(move.keep, steps)), steps)
        rate = turns[left][1] if left < steps else by_chance
        return done(Seen(move.keep, bool(rng.random() < rate), left, was_forced=is_forced))

    search.add(Seen(steps, False, steps))
    run(search.run(replay, 1, lambda keep: done(Asked(keep, differs(keep)))))
    return search


def test_an_error_that_the_model_usually_puts_right_later_is_not_the_slip():
    turns = [(1, 0), (0.3, 1), (1, 0), (0.2, 1), (1, 0)]
    found = [of_a_recording(turns, seed, [False] * 50) for seed in range(10)]
    assert {(each.verdict, each.suspect) for each in found} == {("slip", 4)}


def test_a_test_that_passes_by_chance_seldom_makes_a_slip():
    turns, retests, slips = [(1, 0.2), (0.5, 0.2), (1, 0.2)], [], 0
    for seed in range(20):
        search = of_a_recording(turns, seed, retests, by_chance=0.2)
        retests += search.retests
        slips += search.verdict == "slip"
    assert slips <= 3
