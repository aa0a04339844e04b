"""Policies against a scripted adder, whose mistakes are known."""

from dataclasses import replace

import numpy as np
import pytest
from support.scripted import PROBLEM, TASK, Adder
from support.simulate import trace
from support.tiny import SMOL

import slipfinder
from slipfinder import Problem
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.policies import Trial, repair_metrics
from slipfinder._localize.truth import Truth
from slipfinder._models.cost import Cost
from slipfinder._models.driver import run_all
from slipfinder._repair.case import Case
from slipfinder._repair.loop import repair
from slipfinder._repair.names import Policy
from slipfinder._repair.strategies import strategy_of
from slipfinder._report.repair_text import answer
from slipfinder._tasks.build import make_scaffold
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.inverses import reverse_line
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._trace.trace import values_of

SLIP = {"Step 2: 11 + 2 = ": {"14": 0.6, "13": 0.4}}


def run(name, habits=SLIP, budget=8, stronger=None, seed="0"):
    scaffold = make_scaffold(TASK, examples=1)
    decoder, second = Decoder(Adder(habits), scaffold), Decoder(Adder(stronger or ()), scaffold)
    writer, other = (ChainWriter(each, PROBLEM, seed, 1.0) for each in (decoder, second))
    (chain,) = run_all([decoder.chain(PROBLEM)], 1)
    case = Case(writer, chain, 0.85, budget, other, reverse_line(TASK))
    cost = writer.new_cost(chain, (case.reverse.worked,))
    cost.seen |= other.new_cost().seen
    outcome = repaired(name, case, cost)
    return outcome, writer.tokens_by_role(cost, {"model": decoder.model, "stronger": second.model})


def repaired(name, case, cost):
    program = repair(strategy_of(Policy.parse(name), case), case.writer, case.steps)
    (work,) = run_all([cost.watch(program)], 1)
    return replace(work, steps=values_of(work.steps), changes=tuple(work.changes))


@pytest.mark.parametrize("name", ["reverse", "alone", "escalate", "reverse-every"])
def test_the_slip_is_fixed_and_the_rest_decoded_again(name):
    outcome, _ = run(name)
    assert (outcome.steps, outcome.changes, outcome.redone) == (
        ["11", "13", "16"],
        ((2, "14", "13"),),
        2,
    )
    assert outcome.checked == (3 if name == "reverse-every" else 1)


def test_a_greedy_redo_repeats_the_slip_and_costs_nothing_new():
    outcome, tokens = run("greedy-redo")
    assert (outcome.steps, outcome.redone, tokens) == (["11", "14", "17"], 2, run("none")[1])


def test_a_sure_chain_is_left_alone():
    outcome, tokens = run("reverse", habits={})
    assert (outcome.checked, tokens) == (0, run("none", habits={})[1])


def test_a_doubtful_but_right_step_survives():
    outcome, _ = run("reverse", {"Step 2: 11 + 2 = ": {"13": 0.6, "14": 0.4}})
    assert (outcome.steps[-1], outcome.checked, outcome.changes) == ("16", 1, ())


def test_a_less_confident_answer_is_no_evidence():
    unsure = {"Step 1: 11 + 2 = ": {"13": 0.55, "14": 0.45}}
    assert (
        run("alone", SLIP | unsure)[0].changes == run("escalate", stronger=unsure)[0].changes == ()
    )


def test_later_suspects_are_taken_while_the_budget_lasts():
    habits = SLIP | {"Step 3: 13 + 3 = ": {"17": 0.6, "16": 0.4}}
    assert [run("reverse", habits, budget)[0].steps[-1] for budget in (1, 2)] == ["17", "16"]


def test_costs_counted_by_hand():
    first = len(
        "10 and add, one at a time: 1, 2, 3.\n"
        "Step 1: 10 + 1 = 11\nStep 2: 11 + 2 = 14\nStep 3: 14 + 3 = 17"
    )
    first += len("Start with ")
    alone = len("Start with 11 and add, one at a time: 2.\nStep 1: 11 + 2 = 13")
    assert run("none")[1] == {"model": first, "stronger": 0}
    assert run("escalate")[1] == {
        "model": first + len("13\nStep 3: 13 + 3 = 16"),
        "stronger": alone,
    }


def test_sampling_follows_the_distribution_and_the_seed_alone():
    right = [run("restart", seed=str(seed))[0].steps[1] == "13" for seed in range(200)]
    assert np.mean(right) == pytest.approx(0.4, abs=0.1)
    assert right[:20] == [run("restart", seed=str(seed))[0].steps[1] == "13" for seed in range(20)]


def test_a_vote_follows_the_majority():
    # The greedy 14 is the likeliest value, but both of its rivals end in 16.
    habits = {"Step 2: 11 + 2 = ": {"14": 0.4, "13": 0.31, "12": 0.29}}
    habits["Step 3: 12 + 3 = "] = {"16": 0.99, "99": 0.01}
    assert run("none", habits)[0].steps[-1] == "17"
    assert run("vote-99", habits)[0].steps[-1] == "16"
    assert run("vote-99")[0].steps[-1] == "17"


def test_a_weighted_vote_follows_confidence_and_not_the_count():
    # The greedy chain's 17 has 0.3 of the votes, but the 0.7 for 16 are spread thin.
    rivals = [str(value) for value in range(20, 30)]
    habits = {"Step 2: 11 + 2 = ": {"14": 0.3} | dict.fromkeys(rivals, 0.07)}
    habits |= {f"Step 3: {value} + 3 = ": {"16": 0.99, "99": 0.01} for value in rivals}
    assert [run(name, habits)[0].steps[-1] for name in ("vote-99", "weighted-vote-99")] == [
        "16",
        "17",
    ]


def test_resampling_accepts_only_a_surer_chain():
    unsure_after = {"Step 3: 14 + 3 = ": {"17": 0.5, "18": 0.5}}
    finals = lambda habits: {run("resample", habits, seed=str(s))[0].steps[1] for s in range(12)}  # noqa: E731
    assert (finals(SLIP), finals(SLIP | unsure_after)) == ({"14"}, {"13", "14"})


def test_the_comparison_worked_by_hand():
    def trial(right, own, stronger=0):
        tokens = {"model": np.full(100, own), "stronger": np.full(100, stronger)}
        return Trial(np.isin(np.arange(100), right), np.ones(100), np.zeros(100), tokens)

    trials = {"none": trial(range(40), 100), "vote-3": trial(range(60), 300)}
    trials["alone"] = trial(range(5, 50), 100, stronger=20)
    truth = Truth.of([trace([0.5] * 4, name=str(n)) for n in range(100)])
    found = repair_metrics(
        trials, {"model": 1, "stronger": 5}, truth, Bootstrap(truth.groups, 500, 0)
    )
    expected = {
        "accuracy": 0.45,
        "gain": 0.05,
        "fixed": 10,
        "broken": 5,
        "tokens": 120,
        "cost": 200,
    }
    assert {key: found["alone"][key] for key in expected} == pytest.approx(expected)
    assert found["alone"]["over_voting"]["value"] == pytest.approx(0.45 - 0.50)
    assert answer({"repair": found}).lead == "Not shown."


@pytest.mark.slow
def test_solve_with_a_real_model_never_applies_the_rule_to_the_problem():
    class Guarded(type(TASK)):
        def rule(self, problem, previous, step):
            assert problem is not given
            return super().rule(problem, previous, step)

    given = Problem("47", ["8", "9"])
    solution = slipfinder.solve(Guarded(2), given, SMOL, threshold=1, chat=False)
    assert solution.steps[0].startswith("Step 1: 47 + 8 = ")
    assert solution.steps[-1].endswith(solution.answer)
    assert (solution.steps != solution.first_pass) == bool(solution.changes)
    assert (
        solution.tokens["model"]
        > slipfinder.solve(TASK, given, SMOL, policy="none", chat=False).tokens["model"]
    )


def follow(habits, chances, below=0.95, has_checks=True):
    """`located`, with a localizer that gives these steps these chances, and any other 0.9."""
    writer, asked = ChainWriter(Decoder(Adder(habits), make_scaffold(TASK)), PROBLEM), []

    def trust(steps):
        asked.append(steps[-1].text)
        yield from ()
        return chances.get(steps[-1].text, 0.9)

    (first_pass,) = run_all([writer.write()], 1)
    case = Case(writer, first_pass, below, 8, trust=trust, has_checks=has_checks)
    outcome = repaired("located", case, Cost())
    return writer.decoder.scaffold.lines(PROBLEM, outcome.steps), outcome, asked


def test_located_changes_what_the_localizer_doubts_and_nothing_else():
    wrong, right = "Step 2: 11 + 2 = 14", "Step 2: 11 + 2 = 13"
    texts, outcome, asked = follow(SLIP, {wrong: 0.2})
    assert (texts[1:], asked) == ([right, "Step 3: 13 + 3 = 16"], [wrong, right])
    assert (outcome.changes, outcome.checked, outcome.redone) == (((2, "14", "13"),), 1, 2)
    assert follow(SLIP, {})[0][1] == wrong
    assert follow(SLIP, {wrong: 0.2, right: 0.1})[0][1] == wrong
    assert follow(SLIP, {wrong: 0.2}, below=0.5)[2] == []
    assert follow(SLIP, {wrong: 0.2}, has_checks=False)[0][1] == right


def test_located_also_questions_the_steps_that_it_wrote():
    habits = SLIP | {"Step 3: 13 + 3 = ": {"17": 0.6, "16": 0.4}}
    chances = {"Step 2: 11 + 2 = 14": 0.2, "Step 3: 13 + 3 = 17": 0.2}
    assert follow(habits, chances)[1].changes == ((2, "14", "13"), (3, "17", "16"))
