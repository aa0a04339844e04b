"""Answers, question files and exact labels, worked by hand."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slipfinder import SlipfinderError
from slipfinder._readers.questions import read_question_file
from slipfinder._tasks.stories import Stories, Story
from slipfinder._tasks.story_labels import first_error
from slipfinder._text.answer import MathGrader


@pytest.mark.parametrize(
    ("solution", "right", "wrong"),
    [
        ("The answer is .5", "1/2", "5"),
        ("The answer is −5.", "-5", "5"),
        ("So she has -$5.", "-5", "5"),
        (r"\boxed{1{,}234}", "1234", "234"),
        ("The answer is 9. Hope this helps!", "9", "90"),
        (r"\boxed{\frac{\sqrt{2}}{2}}", r"1/\sqrt{2}", "2"),
        ("<think>The answer is 3.</think>\n#### 18", "18", "3"),
        ("The answer is Tom.", "tom", "mot"),
    ],
)
def test_an_answer(solution, right, wrong):
    assert [MathGrader().is_right(solution, each) for each in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    "content",
    [
        [{"Question": "2 + 2?", "answer": "Add them.\n#### 4"}],
        '\ufeffquestion;Answer\r\n\r\n"2 + 2?";4\r\n',
        '[{"problem": "2 + 2?", "answer": 4}]',
    ],
)
def test_a_question_file(write, content):
    assert read_question_file(write(content)) == {
        "q1": {"text": "2 + 2?", "answer": "4", "group": ""}
    }


def test_a_question_without_an_answer_is_named(write):
    with pytest.raises(SlipfinderError, match=r"input.jsonl:3: its 'answer' is empty"):
        read_question_file(write("question,answer\na,1\nb,\n"))


STORY = Story("", "shop", amounts=[50, -8, 15, -4], asides=[9], solution="")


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
    story = Stories(asides=1).story(Random(seed), events)
    assert MathGrader().is_right(story.solution, str(story.answer))
    assert first_error(story, story.solution.splitlines(), True) is None
