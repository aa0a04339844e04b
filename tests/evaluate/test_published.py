import json
from pathlib import Path

import pytest

from slipfinder._evaluate.crossval import CrossValidation
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.hazard import deal_folds
from slipfinder._localize.truth import Truth
from slipfinder._tasks.grading.traces import read_labelled

EXPECTED = json.loads((Path(__file__).parents[1] / "fixtures/expected.json").read_text())


def flat(tree, path=()):
    if not isinstance(tree, dict):
        return {path: tree}
    return {k: v for key, value in tree.items() for k, v in flat(value, (*path, key)).items()}


def test_every_published_figure(cli, data):
    metrics = json.loads(cli("evaluate", data("qwen35-4b-run/localize.json"), "--json").out)
    found, expected = flat(metrics), flat(EXPECTED)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.001)
    assert metrics["offset_residual"].keys() == EXPECTED["offset_residual"].keys()
    assert (metrics["prompts"], metrics["problems"]) == (253, 70)
    erring, sets = metrics["localization"]["all"], metrics["verdicts"]["calibrated"]
    assert erring["problems"] == 51
    assert erring["calibrated_over_first_slip"]["low"] > 0
    assert not erring["beats_baseline"]["detrended"]
    assert sets["set_coverage"]["value"] >= 0.87


def test_a_held_out_problems_labels_do_not_reach_its_predictions(data):
    traces = read_labelled(data("qwen35-4b-run/localize.json"))
    evidence, truth = Evidence.of(traces, "confidence"), Truth.of(traces)
    folds = deal_folds(truth.groups, truth.erring, 3, 0)
    before = CrossValidation(evidence, "plain", truth, folds, 0.9).judged()
    truth.first[folds == 0] = 3
    after = CrossValidation(evidence, "plain", truth, folds, 0.9).judged()
    assert (before.p_clean[folds == 0] == after.p_clean[folds == 0]).all()
    assert (before.candidates == after.candidates)[(folds == 0)[truth.rows.trace]].all()
    assert (before.p_clean[folds == 1] != after.p_clean[folds == 1]).any()
