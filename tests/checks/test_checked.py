"""The localizer `checked`: its default rule, its budget, its fits and their isolation."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.simulate import records, simulate, trace

import slipfinder
from slipfinder import Calibration, SlipfinderError
from slipfinder._api.evaluation import evaluate_traces as evaluate
from slipfinder._evaluate.crossval import CrossValidation
from slipfinder._localize.calibration import calibrate, predict
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.hazard import deal_folds
from slipfinder._localize.probes import fit_probes
from slipfinder._localize.truth import Truth
from slipfinder._report.findings import findings
from slipfinder._trace.trace import Finding

WRITTEN = f"{__name__}:Written"


class Written:
    """Its numbers are what the step's text says."""

    def check(self, step):
        return json.loads(step.text)


def locate(confidences, numbers, **settings):
    record = {"confidences": confidences, "steps": list(map(json.dumps, numbers))}
    return slipfinder.locate(record, checks=[{"name": WRITTEN, **settings}])


def test_the_default_rule_multiplies_odds():
    found = locate([0.8, 0.5, 0.7], [{"a": 0.1, "b": 0.2}, {"a": 0.9}, {}])
    # Odds of 4 times 1/4, of 1 times 9, and the confidence alone.
    assert found.p_clean == pytest.approx(0.5 * 0.9 * 0.7)


@pytest.mark.parametrize(
    ("budget", "checked"),
    [({}, [1, 2, 3]), ({"below": 0.8}, [2, 3]), ({"most": 1}, [3]), ({"below": 0.1}, [])],
)
def test_confidence_picks_the_steps_to_check(budget, checked):
    found = locate([0.8, 0.7, 0.2], [{"a": 0.5}] * 3, **budget)
    assert [number for number, step in enumerate(found.steps, 1) if step.checks] == checked


@pytest.mark.parametrize("given", [{"a": 2}, {"a": "x"}, {"a": float("nan")}, [0.5]])
def test_a_check_that_gives_something_else_is_named(given):
    with pytest.raises(SlipfinderError, match=f"check '{WRITTEN}'"):
        locate([0.5], [given])


def with_checks(traces, **checks):
    """Each check is a function from whether the step is wrong to a Finding."""

    def checked(step, wrong):
        return replace(step, checks={name: make(wrong) for name, make in checks.items()})

    return [replace(t, steps=tuple(map(checked, t.steps, t.label.slips))) for t in traces]


def test_the_report_tells_a_useful_check_from_noise():
    rng = np.random.default_rng(0)
    useful = lambda wrong: Finding({"p": rng.beta(*((1, 8) if wrong else (8, 1)))}, 10)  # noqa: E731
    noise = lambda _: Finding({"p": rng.random()}, 3)  # noqa: E731
    metrics = evaluate(with_checks(simulate(200, 0), useful=useful, noise=noise)).metrics
    checks, erring = metrics["checks"], metrics["localization"]["all"]
    assert checks["adds"]["useful"]["low"] > 0.2 > checks["adds"]["noise"]["high"]
    assert (checks["all"]["tokens"], checks["each"]["noise"]["tokens"]) == (65, 15)
    assert checks["least_sure"]["50"]["tokens"] == pytest.approx(32.5, abs=0.1)
    assert (
        checks["least_sure"]["50"]["found"]["value"] > checks["at_random"]["50"]["found"]["value"]
    )
    alone = evaluate(simulate(200, 0)).metrics["localization"]["all"]["first"]
    assert {name: erring["first"][name] for name in alone} == alone
    found = findings(metrics)[1]
    assert (found.lead, found.number) == ("Yes.", f"{erring['first']['checked']:.0%}")
    assert (
        findings(evaluate(with_checks(simulate(200, 0), noise=noise)).metrics)[1].lead
        == "Not shown."
    )


def probed(traces, signal, size):
    rng = np.random.default_rng(1)
    states = lambda wrong: (rng.normal(size=size) + signal * wrong).astype(np.float16)  # noqa: E731
    return with_checks(traces, probe=lambda wrong: Finding({}, states=states(wrong)))


def test_a_probe_cannot_flatter_itself():
    """With more weights than steps it could learn noise by heart."""
    traces = probed(simulate(60, 0), signal=0, size=600)
    evidence, truth = Evidence.of(traces, "confidence"), Truth.of(traces)
    stacked, probes = fit_probes(evidence, truth, np.ones(60, dtype=bool))

    def gap(chances):
        return chances[truth.slips == 0].mean() - chances[truth.slips == 1].mean()

    by_heart = predict(
        Calibration({"intercept": 0, "probe.right": -1}, 1, 0.9, probes=probes), evidence
    )
    assert gap(by_heart) > 0.3
    assert abs(gap(stacked.checks["probe"].numbers["right"])) < 0.05


def test_a_folds_labels_reach_neither_its_probe_nor_its_hazard_model():
    traces = probed(simulate(60, 0), signal=1, size=8)
    evidence, truth = Evidence.of(traces, "confidence"), Truth.of(traces)
    folds = deal_folds(truth.groups, truth.erring, 3, 0)

    def p_clean():
        return CrossValidation(evidence, "plain", truth, folds, 0.9).judged(["probe"]).p_clean

    before = p_clean()
    truth.first[folds == 0], truth.slips.reshape(-1, 5)[folds == 0] = 3, [0, 0, 1, 0, 1]
    assert (before == p_clean()).tolist() == (folds == 0).tolist()


def test_a_saved_probe_works_on_new_problems(tmp_path):
    calibrate(probed(simulate(150, 0), 1.5, 8), "confidence", 0.9).save(tmp_path / "fit.json")
    new = probed(simulate(100, 1), 1.5, 8)
    p_right = predict(Calibration.load(tmp_path / "fit.json"), Evidence.of(new, "confidence"))
    assert np.mean((p_right < 0.5) == Truth.of(new).slips) > 0.95


def test_commands_take_checks(cli, write, tmp_path):
    chains, out = simulate(60, 0), tmp_path / "fit.json"
    rows = [
        row | {"steps": [f"{n} + 1 = {n + 1 + wrong}" for n, wrong in enumerate(chain.label.slips)]}
        for row, chain in zip(records(chains), chains, strict=True)
    ]
    file, check = write(rows), ("--check", "arithmetic")
    metrics = json.loads(cli("evaluate", file, *check, "--json").out)
    assert metrics["localization"]["all"]["first"]["checked"] == 1
    cli("calibrate", file, *check, "--out", out)
    located = cli("locate", file, *check, "--calibration", out, "--json").rows()
    assert [row["suspect"] if row["verdict"] == "slip" else None for row in located] == [
        row["first_error"] for row in rows
    ]
    assert "fitted with: arithmetic" in cli("locate", file, "--calibration", out).err
    assert "did you mean 'judge'" in cli("locate", file, "--check", "judg").err
    assert "needs a model" in cli("locate", file, "--check", "{name: judge, below: 0.5}").err
    assert "only in a study" in cli("locate", file, "--check", "reverse").err


def test_a_calibrated_verdict_follows_its_probabilities():
    """Each of 30 steps is 95% right, so most chains err."""
    rng = np.random.default_rng(0)
    chains = [
        trace([0.95] * 30, np.flatnonzero(rng.random(30) < 0.05) + 1, str(n)) for n in range(300)
    ]
    found = slipfinder.locate([0.95] * 30, calibration=slipfinder.calibrate(records(chains)))
    assert (found.p_clean < 0.3, found.verdict) == (True, "unclear")
    assert slipfinder.locate([0.95] * 30).verdict == "clean"


def test_a_probe_with_nothing_to_learn_from_leaves_the_other_checks():
    def wrong_only(wrong):
        return Finding({}, states=np.ones(2, np.float16) if wrong else None)

    traces = with_checks(simulate(80, 0), probe=wrong_only, sure=lambda w: Finding({"p": 1 - w}))
    with pytest.warns(slipfinder.SlipfinderWarning, match="'probe' is left out"):
        assert evaluate(traces).metrics["localization"]["all"]["first"]["checked"] == 1


def test_unscored_text_is_checked_whole_and_can_be_vouched_for():
    def verdict(*numbers):
        record = {"steps": [json.dumps(each) for each in numbers]}
        return slipfinder.locate(record, checks=[{"name": WRITTEN, "below": 0.5}]).verdict

    assert [verdict({"a": 0.9}, last) for last in ({"a": 0.9}, {}, {"a": 0})] == [
        "clean",
        "unclear",
        "slip",
    ]
