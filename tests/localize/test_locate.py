import json
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.simulate import records, simulate

import slipfinder
from slipfinder import Calibration, SlipfinderError, SlipfinderWarning


def test_a_case_worked_by_hand():
    found = slipfinder.locate([0.97, 0.41, 0.88])
    assert (found.suspect, found.verdict, found.candidates, found.calibrated) == (
        2,
        "unclear",
        [2, 3],
        False,
    )
    assert found.p_clean == pytest.approx(0.97 * 0.41 * 0.88)
    expected = [0.03, 0.97 * 0.59, 0.97 * 0.41 * 0.12]
    assert [step.p_first_slip for step in found.steps] == pytest.approx(expected)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_first_slip_is_the_naive_formula(chain):
    found = slipfinder.locate(chain)
    naive = [(1 - value) * math.prod(chain[:index]) for index, value in enumerate(chain)]
    assert [step.p_first_slip for step in found.steps] == pytest.approx(naive, abs=1e-12)
    assert naive[found.suspect - 1] == pytest.approx(max(naive), abs=1e-12)
    assert found.p_clean + sum(naive) == pytest.approx(1)
    assert found.suspect in found.candidates


@pytest.mark.parametrize(
    ("chain", "suspect", "verdict"),
    [
        ([1, 1, 1], 1, "clean"),
        ([1, 0, 0], 2, "slip"),
        ([0.7, 0.55, 0.9], 2, "unclear"),
        ([0.97, 0.21, 0.88], 2, "slip"),
        ([0.45, 0.6, 0.6], 1, "slip"),
        ([0.95, 0.85], 2, "unclear"),
        ([0.97] * 200, 1, "clean"),
        ([1] * 50_000 + [0.2] + [0.5] * 40_000, 50_001, "slip"),
    ],
)
def test_verdicts(chain, suspect, verdict):
    found = slipfinder.locate(np.array(chain))
    assert (found.suspect, found.verdict) == (suspect, verdict)


@pytest.mark.parametrize(
    ("confidences", "message"),
    [
        ("[0.9, NaN]", "step 2: the confidence nan is not a number"),
        ("[]", "is empty"),
        ("[-0.3]", "log-probability"),
        ("[97]", "percentage"),
        ("[true]", "not a number"),
        ("0.5", "should be a list"),
    ],
)
def test_bad_values_are_named_with_their_line(cli, write, confidences, message):
    file = write(f'{{"confidences": [0.5]}}\n\n{{"confidences": {confidences}}}\n[0.1]\n')
    done = cli("locate", file, "--json")
    assert (done.status, len(done.judged())) == (2, 2)
    assert f"{file}:3: " in done.err
    assert message in done.err


def test_the_published_methods(cli, write):
    file = write([{"confidences": chain} for chain in ([0.5, 0.6], [0.5, 1], [0.5, 1])])
    picks = {
        m: cli("locate", file, "--json", "--method", m).rows()[0]["suspect"]
        for m in ("raw", "detrended")
    }
    assert picks == {"raw": 1, "detrended": 2}
    with pytest.raises(SlipfinderError, match="needs several"):
        slipfinder.locate([0.5], method="detrended")


def test_locate_imports_nothing_heavy(write):
    command = [sys.executable, "-X", "importtime", "-m", "slipfinder", "locate", write([[0.5]])]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "numpy" in imported
    assert not {"torch", "sklearn", "pyarrow", "matplotlib"} & set(imported)


@pytest.fixture(scope="module")
def calibration():
    return slipfinder.calibrate(records(simulate(1500, 0), model="small"))


def test_a_calibration_holds_on_new_chains(calibration):
    new = simulate(1000, 1)
    found = [
        slipfinder.locate([s.confidence for s in t.steps], calibration=calibration) for t in new
    ]
    firsts = [trace.label.first_error for trace in new]
    covered = [first in at.candidates for first, at in zip(firsts, found, strict=True) if first]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.035)
    assert np.mean([at.p_clean for at in found]) == pytest.approx(
        firsts.count(None) / 1000, abs=0.04
    )


def test_a_calibration_says_when_it_is_out_of_its_depth(calibration):
    record = {"confidences": [0.9999] * 30 + [0.05], "model": "large"}
    with pytest.warns(SlipfinderWarning, match="another model"):
        found = slipfinder.locate(record, calibration=calibration)
    assert found.suspect == 31
    assert "no trace of more than 5 steps" in found.notes[-1]


def test_calibrate_from_the_command_line(cli, write, tmp_path):
    file, out = write(records(simulate(100, 0))), tmp_path / "fit.json"
    assert cli("calibrate", file, "--out", out).status == 0
    assert Calibration.load(out) == slipfinder.calibrate(file)
    assert cli("locate", file, "--calibration", out, "--json").rows()[0]["calibrated"]
    assert "that is an input" in cli("calibrate", file, "--out", file).err
    out.write_text(json.dumps(json.loads(out.read_text()) | {"weights": {}}))
    assert "not a calibration" in cli("locate", file, "--calibration", out).err


@pytest.mark.parametrize(
    ("record", "message"),
    [({}, "no label"), ({"first_error": 0}, "count from 1"), ({"first_error": 1}, "at least 5")],
)
def test_calibrate_needs_enough_sound_labels(record, message):
    with pytest.raises(SlipfinderError, match=message):
        slipfinder.calibrate([{"confidences": [0.5], **record}])


def test_calibrating_on_failures_alone_is_warned_of():
    erring = [trace for trace in simulate(200, 0) if trace.label.first_error]
    with pytest.warns(SlipfinderWarning, match="only 0 of the traces are clean"):
        slipfinder.calibrate(records(erring))
