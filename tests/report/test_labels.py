"""Labelling a log, testing a calibration on it, and gating a build."""

import json

import pytest
from support.responses import TEXT, chat
from support.simulate import records, simulate

import slipfinder


@pytest.mark.parametrize(
    ("confidences", "statuses"), [([0.99], [0, 0]), ([0.6, 0.6], [0, 1]), ([0.99, 0.1], [1, 1])]
)
def test_fail_on(cli, write, confidences, statuses):
    file = write([{"confidences": [0.99]}, {"confidences": confidences}])
    assert [cli("locate", file, "--fail-on", v).status for v in ("slip", "unclear")] == statuses
    assert cli("locate", write([{"confidences": confidences}, {}]), "--fail-on", "slip").status == 2


def test_the_output_of_locate_takes_labels_and_the_rest_are_counted(cli, write):
    log = [chat(), chat(TEXT.replace("29", "31"), name="b"), chat(name="c")]
    rows = cli("locate", write(log), "--json").rows()
    for records_ in (rows, log):
        records_[0]["first_error"], records_[1]["first_error"] = 2, None
    done = cli("evaluate", write(rows), "--json")
    assert "1 of 3 traces have no label" in done.err
    with pytest.warns(slipfinder.SlipfinderWarning):
        metrics = slipfinder.evaluate(log)
    assert (metrics["chains"], metrics["unlabelled"], metrics["models"]) == (2, 1, ["m"])
    assert json.loads(done.out)["localization"]["all"]["first"]["first-slip"] == 1
    assert json.loads(done.out)["verdicts"] == metrics["verdicts"]


def test_a_saved_calibration_is_tested_as_locate_applies_it(cli, write, tmp_path):
    fitted = slipfinder.calibrate(records(simulate(200, 0)))
    fitted.save(saved := tmp_path / "fit.json")
    rows = records(simulate(120, 1))
    erring = [row for row in rows if row["first_error"]]
    hits = sum(slipfinder.locate(r, calibration=saved).suspect == r["first_error"] for r in erring)
    metrics = json.loads(cli("evaluate", write(rows), "--calibration", saved, "--json").out)
    found = metrics["localization"]["all"]["first"]["calibrated"]
    assert (found, metrics["calibration"]["traces"]) == (pytest.approx(hits / len(erring)), 200)
    assert metrics == slipfinder.evaluate(rows, calibration=fitted)
    assert "Does the calibration hold" in cli("evaluate", write(rows), "--calibration", saved).out
