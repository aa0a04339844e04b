from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slipfinder import Problem
from slipfinder._tasks.build import draw, make_scaffold, make_task, slips, solution
from slipfinder._tasks.decoder import Decoder
from slipfinder._trace.trace import values_of
from slipfinder._trace.values import following, is_value, settled


@pytest.mark.parametrize(("order", "expected"), [("natural", "147"), ("reversed", "529")])
def test_cyclic_rule(order, expected):
    task = make_task({"name": "cyclic", "order": order})
    problem = replace(draw(task, 0, 3, 0), start="8", inputs="333")
    assert "".join(solution(task, problem)) == expected


def test_a_shuffled_order_is_stated_in_the_prompt():
    task = make_task({"name": "cyclic", "order": "shuffled"})
    problem = draw(task, 0, 3, 0)
    assert problem.facts["order"] in make_scaffold(task).ask(problem)
    assert problem.facts["order"].split() != sorted(problem.facts["order"].split())


def test_a_step_is_judged_by_the_models_own_previous_value():
    problem = Problem("100", ["10", "20", "30"])
    assert slips(make_task({"name": "totals"}), problem, ["111", "131", "160"]) == (
        True,
        False,
        True,
    )


def test_a_chain_depends_on_seed_depth_and_index_alone():
    task = make_task({"name": "totals"})
    drawn = [
        repr(draw(task, *key)) for key in [(0, 4, 7), (1, 4, 7), (0, 5, 7), (0, 4, 8), (0, 4, 7)]
    ]
    assert len(set(drawn)) == 4
    assert drawn[0] == drawn[-1]


def test_the_studys_seeds_give_its_253_prompts_and_70_problems():
    task = make_task({"name": "cyclic"})
    problems = [draw(task, "study", depth, i) for depth in (4, 5, 6, 7) for i in range(150)]
    assert len(set(map(make_scaffold(task).ask, problems))) == 253
    assert len({problem.group for problem in problems}) == 70


@given(st.integers(0, 300), st.integers(2, 1500), st.text("0123456789", max_size=3))
def test_a_range_behaves_like_its_list(start, size, text):
    numbers = range(start, start + size)
    words = tuple(map(str, numbers))
    assert following(numbers, text) == following(words, text)
    assert is_value(numbers, text) == (text in words)
    if rest := [word for word in words if word.startswith(text)]:
        assert settled(numbers, text) == (rest[0] if len(rest) == 1 else None)


def test_the_worked_example_decodes_words(smol):
    task = make_task({"name": "slipfinder.examples.lookup:Lookup", "size": 4})
    scaffold = make_scaffold(task, examples=1, system="Follow the table.")
    (chain,) = Decoder(smol, scaffold).decode([draw(task, 0, 2, 0)])
    assert set(values_of(chain)) <= {"cat", "dog", "fox", "owl"}
    assert {" cat", " dog", " fox"} <= set(chain[0].choices[0].options.pieces)
