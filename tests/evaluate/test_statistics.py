import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support.responses import chat
from support.simulate import simulate, trace

from slipfinder._api.evaluation import evaluate_traces as evaluate
from slipfinder._evaluate.baselines import first_error_prior
from slipfinder._evaluate.bootstrap import Bootstrap, above_zero
from slipfinder._evaluate.null import null_metrics
from slipfinder._evaluate.steps import auroc
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import Trend
from slipfinder._localize.hazard import deal_folds
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import judge
from slipfinder._report.findings import findings


def test_metrics_worked_by_hand():
    traces = [
        trace([0.9, 0.2, 0.8], [2], "hit"),
        trace([0.3, 0.9, 0.1], [3], "miss"),
        trace([0.6, 0.6, 0.6], [1, 2], "unclear"),
        trace([0.9, 0.9, 0.9], [], "clean"),
        trace([0.1, 0.9], [], "false alarm"),
    ]
    metrics = evaluate(traces).metrics
    erring, verdicts = metrics["localization"]["all"], metrics["verdicts"]["first-slip"]
    assert [at["n"] for at in metrics["localization"].values()] == [2, 1, 3]
    assert metrics["position_mean"] == pytest.approx({"1": 0.56, "2": 0.7, "3": 0.6})
    expected = {"first-slip": 2 / 3, "raw": 1, "always-first": 1 / 3, "uniform": 1 / 3}
    assert {name: erring["first"][name] for name in expected} == pytest.approx(expected, abs=1e-5)
    # Right on 1 of 3 erring and 1 of 2 clean chains; on 2 of 3 erring if unclear is read as slip.
    expected = {"answered": 0.8, "false_alarms": 0.5, "f1": 0.4, "f1_always_answering": 4 / 7}
    assert {name: verdicts[name]["value"] for name in expected} == pytest.approx(expected, abs=1e-5)
    oracle = metrics["oracle_repair"]["all"]["first-slip"]
    assert oracle == pytest.approx({"fixed": 1, "steps": 8 / 3, "restart_steps": 3}, abs=1e-5)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_auroc_is_scikit_learns(pairs):
    values, slips = np.array([*pairs, (1, True), (2, False)], dtype=float).T
    assert auroc(values, slips) == pytest.approx(roc_auc_score(slips, -values), abs=1e-6)


def test_first_error_prior_is_fitted_on_other_folds():
    truth = Truth.of([trace([0.5] * 3, [step]) for step in (1, 1, 3, 3, 3)])
    assert first_error_prior(truth, np.array([0, 0, 1, 1, 1])).tolist() == [3, 3, 1, 1, 1]


@given(st.lists(st.integers(0, 12), min_size=1, max_size=60), st.integers(2, 6))
def test_folds_never_split_a_problem(groups, folds):
    dealt = deal_folds(np.array(groups), np.array(groups) % 2 == 0, folds, 0)
    assert len(set(zip(groups, dealt, strict=True))) == len(set(groups))


def test_intervals_cover_the_truth_only_when_they_go_by_problem():
    rng, covered = np.random.default_rng(0), {"problem": 0, "chain": 0}
    groups = np.repeat(np.arange(60), 8)
    for seed in range(300):
        hits = (rng.random(60) < 0.6)[groups]
        for unit, ids in (("problem", groups), ("chain", np.arange(len(groups)))):
            found = Bootstrap(ids, 200, seed).mean(hits)
            covered[unit] += found["low"] <= 0.6 <= found["high"]
    assert 0.90 <= covered["problem"] / 300 <= 0.98
    assert covered["chain"] / 300 < 0.7


def test_no_signal_is_rarely_taken_for_one_even_with_duplicates():
    claims = 0
    for seed in range(30):
        traces = simulate(60, seed, signal=False, copies=4)
        confidence, truth = Evidence.of(traces, "confidence").confidence, Truth.of(traces)
        boot = Bootstrap(truth.groups, 200, seed)
        means = confidence.reshape(-1, 5).mean(0)
        trend = Trend(means, (confidence.reshape(-1, 5) - means).ravel())
        found = null_metrics(confidence, trend, truth, boot, 999, seed)
        claims += above_zero(found["null"]["first-slip"]["gain"])
    assert claims <= 3


@pytest.mark.parametrize(("signal", "lead"), [(True, "Yes."), (False, "No signal shown.")])
def test_the_conclusion_follows_the_data(signal, lead):
    metrics = evaluate(simulate(800, 0, signal)).metrics
    assert findings(metrics)[0].lead == lead
    assert (metrics["dip"]["0"]["high"] < 0) == signal


def test_true_probabilities_lie_on_the_diagonal_and_sets_cover():
    verdicts = evaluate(simulate(3000, 1)).metrics["verdicts"]
    for found in verdicts["first-slip"]["reliability"].values():
        assert found["steps"] < 300 or found["value"] == pytest.approx(found["stated"], abs=0.06)
    assert verdicts["calibrated"]["set_coverage"]["value"] == pytest.approx(0.9, abs=0.02)


def test_evaluate_and_locate_give_a_cut_off_response_the_same_verdict(cli, write):
    whole, cut = (chat("Step 1: 2 + 2 = 4\nStep 2: 4 + 1 = 5") for _ in range(2))
    cut["choices"][0]["finish_reason"] = "length"
    file = write([response | {"first_error": None} for response in (whole, cut)])
    assert [row["verdict"] for row in cli("locate", file, "--json").rows()] == ["clean", "unclear"]
    verdicts = json.loads(cli("evaluate", file, "--json").out)["verdicts"]["first-slip"]
    assert verdicts["right_on_clean"]["value"] == 0.5


@given(st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=20), min_size=1, max_size=8))
def test_a_trace_is_judged_the_same_beside_others_of_any_length(chains):
    def judged(some):
        evidence = Evidence.of([trace(chain) for chain in some], "confidence")
        return vars(judge(evidence.confidence, evidence, 0.9, calibrated=False))

    for key, together in judged(chains).items():
        assert together.tolist() == [value for c in chains for value in judged([c])[key]]
