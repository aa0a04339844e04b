"""A step's signals from its tokens, worked by hand."""

import pytest

from slipfinder._trace.signals.confidence import scored_steps
from slipfinder._trace.trace import Token


def tokens(*pieces):
    """A bare text is a token that the model was sure of."""
    return [Token(piece, 1.0) if isinstance(piece, str) else Token(*piece) for piece in pieces]


def test_each_aggregation():
    step = tokens(("So", 0.5), " ", ("4", 0.81), (" +", 0.8), " ", "3", " = ", ("7", 0.25))
    (scored,) = scored_steps([step], problem="Add 3 to 4.")
    everything = 0.5 * 0.81 * 0.8 * 0.25
    assert scored.signals == pytest.approx(
        {
            "choices": 0.81 * 0.8**2 * 0.25,
            "result": 0.9 * 0.25,
            "new": 0.25,
            "numbers": 0.81 * 0.25,
            "signs": 0.8,
            "all": everything,
            "mean": everything ** (1 / 8),
            "min": 0.25,
        }
    )
    assert (scored.confidence, scored.weakest.text) == (scored.signals["choices"], "7")


def test_a_reader_is_not_damped_on_its_own_greedy_text():
    steps = [tokens("Ann", " has ", ("7", 0.4, (("8", 0.3),))), tokens(("Ann", 0.5), " has ", "7")]
    for read, own in zip(scored_steps(steps, foreign=True), scored_steps(steps), strict=True):
        assert read.signals.items() <= own.signals.items()


@pytest.mark.parametrize(("length", "divisor"), [(50, 3), (100, 2), (4, 8)])
def test_damping_grows_with_the_share_of_unexpected_tokens(length, divisor):
    step = tokens(*[" "] * (length - 1), ("7", 0.1, (("8", 0.9),)))
    (scored,) = scored_steps([step], foreign=True)
    assert scored.confidence == pytest.approx(0.1 ** (1 / divisor))


def test_a_word_counts_against_foreign_text_only_once_it_is_repeated():
    odd = "Bob", 0.01, (("Ann", 0.5),)
    steps = [tokens(odd, " has ", "1"), tokens(odd, " has ", "2")]
    first, second = (step.confidence for step in scored_steps(steps, foreign=True))
    assert (first, second) == pytest.approx((1, (0.01 / 0.5) ** (0.15 / 8)))
    assert [step.confidence for step in scored_steps(steps)] == pytest.approx(
        [(0.01 / 0.51) ** 0.25] * 2
    )
