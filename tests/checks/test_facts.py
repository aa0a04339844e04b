"""Facts that a solution passes over: in the default signal, and in the check `facts`."""

import math

import pytest
from support.responses import chat, entries

import slipfinder
from slipfinder._trace.signals.confidence import scored_steps
from slipfinder._trace.trace import Token

PROBLEM = "Ann has 50 figs. Birds eat 12. She picks 34. Tom takes 7. How many are left?"


def confidences(*steps):
    """A step's first token is doubted, and the rest of it is sure."""
    tokens = [[Token(*first), Token(rest, 1.0)] for first, rest in steps]
    return [step.confidence for step in scored_steps(tokens, PROBLEM)]


@pytest.mark.parametrize(
    ("rival", "expected"),
    [("Bir", 0.6), ("Tom", 0.6**0.25), ("Then", 1)],
    ids=["passed over", "ahead", "wording"],
)
def test_a_rival_counts_by_the_fact_that_it_turns_to(rival, expected):
    step = ("She", 0.6, ((rival, 0.4),)), " picks 34: 50 + 34 = 84."
    assert confidences(step) == [pytest.approx(expected)]


def test_doubt_about_answering_counts_only_while_a_fact_is_left():
    answer = ("The", 0.8, (("7", 0.2),)), " answer is 72."
    some = ("So", 1.0), " 50 - 12 + 34 = 72."
    every = ("So", 1.0), " 50 - 12 + 34 - 7 = 72."
    assert confidences(some, answer)[1] == pytest.approx(0.8**3)
    assert confidences(every, answer)[1] == pytest.approx(0.8**0.25)  # as any other doubt


def test_the_check_names_a_fact_once_where_it_is_passed_over():
    text = "Step 1: 50 + 34 = 84.\nStep 2: So far so good.\nStep 3: The answer is 84."
    found = slipfinder.locate(text, problem=PROBLEM, checks=["facts"])
    assert [step.checks for step in found.steps] == [
        {"facts.in_turn": 0.3},
        {},
        {"facts.all_used": 0.3},
    ]
    assert 'Step 1: it passes over "Birds eat 12."' in found.notes
    assert 'Step 3: it passes over "Tom takes 7."' in found.notes


def test_facts_taken_in_turn_say_nothing_either_way():
    text = "Step 1: 50 - 12 = 38.\nStep 2: 38 + 34 - 7 = 65.\nStep 3: The answer is 65."
    found = slipfinder.locate(text, problem=PROBLEM, checks=["facts"])
    assert {number for step in found.steps for number in step.checks.values()} == {0.5}
    assert found.verdict != "clean"


@pytest.mark.parametrize(("chance", "is_clean"), [(0.91, True), (0.89, False)])
def test_one_doubtful_value_forbids_clean(chance, is_clean):
    tokens = [entry | {"logprob": -1e-6, "top_logprobs": []} for entry in entries(weak=None)]
    next(entry for entry in tokens if entry["token"] == "29")["logprob"] = math.log(chance)
    assert (slipfinder.locate(chat(tokens=tokens)).verdict == "clean") == is_clean
