"""The table of methods. Each definition is held to a case worked by hand."""

import csv
import math
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from support import teller
from support.dag import run_plan

import slipfinder
from slipfinder._checks.library.semantic_entropy import entropy_of
from slipfinder._evaluate.analyse import analyse
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.limits import limits
from slipfinder._evaluate.method_table import by_threshold
from slipfinder._evaluate.settings import Analysis, TableSettings
from slipfinder._localize import token_methods
from slipfinder._localize.formulas import Trend
from slipfinder._localize.truth import Truth
from slipfinder._models.settings import BACKENDS
from slipfinder._report.comparison_figure import _checkpoints
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._study.store import plugin_code
from slipfinder._tasks.stories.task import Stories
from slipfinder._trace.trace import Label, Step, Token, Trace

# Over a vocabulary of four: 1/2, 1/4 and twice 1/8, where the second token was not the likeliest.
TOKENS = [Token("a", 0.5, (("b", 0.25),)), Token("b", 0.25, (("a", 0.5),))]
LN2 = math.log(2)


def test_each_token_method_by_hand():
    assert token_methods.mean_probability(TOKENS) == pytest.approx(math.sqrt(1 / 8))
    assert token_methods.lowest_probability(TOKENS) == 0.25
    assert token_methods.margin(TOKENS) == 0.25
    assert token_methods.entropy(TOKENS) == pytest.approx(-1.5 * LN2)  # of 1/2, 1/4 and the rest
    assert token_methods.group_confidence(TOKENS) == pytest.approx((1 + 2) / 2 * LN2)
    # -1/V of the sum of log(V p) is -(log 2 + log 1 + 2 log 1/2) / 4.
    assert token_methods.self_certainty(TOKENS, vocabulary=4) == pytest.approx(LN2 / 4)
    assert entropy_of([7, 7, 8, 9]) == pytest.approx(1.5 * LN2)


def labelled(firsts, problem=None, reference="1"):
    labels = (Label.from_first_error(first, 2) for first in firsts)
    steps = (Step("a", 0.9), Step("b", 0.5))
    return [
        Trace(str(n), steps, problem or str(n), label=Label(each.slips, None, "rule", reference))
        for n, each in enumerate(labels)
    ]


def test_a_threshold_is_never_scored_on_the_problems_that_chose_it():
    # Each fold alone could be told apart perfectly, but by thresholds that fail on the other.
    truth, scores = Truth.of(labelled([2, None, 2, None])), np.array([9, 1, 9, 2, 9, 3, 9, 4.0])
    assert by_threshold(scores, truth, np.array([0, 0, 1, 1])).tolist() == [
        True,
        False,
        False,
        True,
    ]


def test_nine_hits_out_of_nine_leave_doubt_and_intervals_cover():
    boot, rng = Bootstrap(np.arange(9), 200, 0), np.random.default_rng(0)
    assert boot.mean(np.ones(9))["low"] == pytest.approx(0.70, abs=0.005)
    found = [boot.mean(rng.random(9) < 0.85) for _ in range(400)]
    assert np.mean([each["low"] <= 0.85 <= each["high"] for each in found]) >= 0.94


@pytest.mark.parametrize(
    ("traces", "advice"),
    [
        (labelled([None] * 8), "Use a harder task, or a weaker model."),
        (labelled([2] * 7 + [None]), "about 23 traces would do."),
        (labelled([2] * 8), "about 20 traces would do."),
        (labelled([2] + [None] * 9), "about 200 traces would do, or a harder task."),
        (labelled([2] * 30, "one problem"), "Use more different problems."),
        (labelled([2, None], reference=""), "about 40 labelled traces would do."),
    ],
)
def test_advice_follows_from_its_cause(traces, advice):
    assert limits(traces)["limits"]["too_few_errors"].endswith(advice)


def test_evaluate_gives_the_table_and_names_a_silent_check(cli, write, tmp_path):
    rows = [{"steps": ["no", "sums"], "first_error": first} for first in (1, 2, None)]
    out = cli("evaluate", write(rows), "--check", "arithmetic", "--out", tmp_path / "r").out
    assert "returned nothing for any step, so they add nothing here: arithmetic" in out
    assert re.search(r"\bchecked +\d", out)
    assert "no confidence, so there is no trend" in (tmp_path / "r/report.md").read_text()


def test_a_sweep_over_checkpoints_is_a_curve():
    def swept(*names):
        return _checkpoints({name: {"sweep": {"settings": {"model": name}}} for name in names})

    assert list(swept("qwen3/step1000", "qwen3/step200")[1]) == [200, 1000]
    assert swept("SmolLM2-135M", "SmolLM2-1.7B") is None


@pytest.mark.slow
def test_samples_columns_and_a_signal_of_ones_own(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(BACKENDS, "teller", teller.__name__)
    stories = [Stories().draw(Random(n), 3) for n in range(30)]
    rows = [
        {"question": s["question"], "answer": s["answer"], "level": n % 2}
        for n, s in enumerate(stories)
    ]
    run = {"model": {"name": "m", "backend": "teller"}, "questions": str(write(rows)), "samples": 2}
    run |= {
        "temperature": 0.7,
        "top_p": 0.9,
        "labels": "rollouts",
        "checks": [{"name": "semantic_entropy", "samples": 2}],
    }

    def ran(**analysis):
        return run_plan(
            Plan(Params(runs={"a": run}, analysis={"resamples": 100, "folds": 3, **analysis}))
        )

    ran()

    Path("my_idea.py").write_text("def low(tokens): return min(token.logprob for token in tokens)")
    assert ran(signals=["my_idea:low"], by="level") == ["report"]
    Path("my_idea.py").write_text("def low(tokens): return min(each.logprob for each in tokens)")
    plugin_code._users.cache_clear()
    assert ran(signals=["my_idea:low"], by="level") == ["report"]
    traces = slipfinder.results().traces
    assert (len(traces), set(traces.level), set(traces.groupby("problem").fold.nunique())) == (
        60,
        {0, 1},
        {1},
    )
    table = {
        row["method"]: row
        for row in csv.DictReader(Path("reports/methods.csv").read_text().splitlines())
    }
    assert table["my_idea:low"]["first_slips"] == table["lowest probability"]["first_slips"]
    assert float(table["semantic entropy"]["tokens"]) > float(table["detrended"]["gain"]) == 0

    assert r"my\_idea:low & " in Path("reports/methods.tex").read_text().replace(
        r"\allowbreak{}", ""
    )
    assert "First slips found, by level" in Path("reports/report.md").read_text()


def test_a_signal_of_ones_own_joins_the_fusion():
    def trace(n):
        steps = tuple(
            Step("", 0.9, value_tokens=(Token("x", 0.9),) * (1 + (at == n % 5)))
            for at in range(1, 5)
        )
        return Trace(str(n), steps, label=Label.from_first_error(n % 5 or None, 4))

    asked = TableSettings(signals=["builtins:len"])  # it rises where it should fall
    traces, trend = [*map(trace, range(100))], Trend(np.full(4, 0.9), np.zeros(400))
    metrics = analyse(traces, trend, Analysis(resamples=100), asked=asked).metrics
    found = {row["method"]: row["first_slips"]["value"] for row in metrics["methods"]}
    assert found["calibrated"] < 0.4 < 0.95 < found["checked, with your signals"]


@pytest.mark.parametrize(
    ("problems", "one", "other"), [(9, 0.9, 0.8), (20, 0.9, 0.85), (50, 0.5, 0.46)]
)
def test_a_paired_gain_is_covered_on_few_problems(problems, one, other):
    rng, boot = np.random.default_rng(0), Bootstrap(np.arange(problems), 200, 0)
    draws = rng.random((400, problems))
    found = [boot.difference(row < one, row < other, np.ones(problems, bool)) for row in draws]
    assert np.mean([at["low"] <= one - other <= at["high"] for at in found]) >= 0.93


def test_a_score_of_one_half_is_a_score_and_no_hits_leave_room():
    erring = {"steps": ["a", "b", "c"], "scores": [0.9, 0.5, 0.8], "first_error": 2}
    clean = erring | {"scores": [0.9, 0.9, 0.8], "first_error": None}
    rows = [row | {"problem": f"{n}"} for n, row in enumerate([erring, clean] * 9)]
    table = {row["method"]: row for row in slipfinder.evaluate(rows, checks=["scores"])["methods"]}
    assert table["scores"]["first_slips"]["value"] == 1
    assert [row["f1"] for row in table.values() if row["f1"] and row["f1"]["high"] == 0] == []
