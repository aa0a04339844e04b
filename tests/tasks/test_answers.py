"""Exact labels, worked by hand."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slipfinder import grade
from slipfinder._tasks.stories.first_error import Story, first_error
from slipfinder._tasks.stories.task import Stories

STORY = Story(amounts=[50, -8, 15, -4], asides=[9])


@pytest.mark.parametrize(
    ("steps", "is_right", "first"),
    [
        (["50 - 8 + 15 = 57", "57 - 4 = 53"], True, None),  # merged
        (["50 + 15 = 65", "65 - 4 = 61", "61 - 8 = 53"], True, None),  # reordered
        (["It loses 8 + 4 = 12", "50 + 15 = 65", "65 - 12 = 53"], True, None),
        (["50 - 8 = 42", "42 - 15 = 27", "27 - 4 = 23"], False, 2),  # the wrong sign
        (["50 - 8 = 42", "42 - 4 = 38", "The answer is 38."], False, 2),  # an event is skipped
        (["50 - 8 = 42", "42 + 15 = 57", "57 - 9 = 48"], False, 3),  # an aside is used
        (["50 - 8 = 41", "41 + 15 = 56"], False, 1),
        (["50 - 8 = 42", "42 + 15 = 57", "The answer is 57."], False, 3),
    ],
)
def test_exact_labels(steps, is_right, first):
    assert first_error(STORY, steps, is_right) == first


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_a_storys_own_solution_is_right(seed, events):
    story = Stories(asides=1).draw(Random(seed), events)
    assert grade(story["solution"], story["answer"])
    assert first_error(story["story"], story["solution"].splitlines(), True) is None
