"""Sweeps through the whole DAG, in this process, on a scripted model."""

import csv
import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import teller

import slipfinder
from slipfinder._evaluate.paired import Outcomes, paired
from slipfinder._models.settings import BACKENDS
from slipfinder._study.audit.status import status
from slipfinder._study.load import load_params
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._study.running.runner import run_job
from slipfinder._study.store.freshness import Freshness

MODELS = [{"name": name, "backend": "teller"} for name in ("small", "=big")]
RUN = {"task": "stories", "depths": [3], "chains_per_depth": 30, "checks": ["arithmetic"]}


def plan(seeds):
    runs = {"a": RUN | {"sweep": {"seed": seeds, "model": MODELS}}}
    repair = {"policies": ["vote-3"]}
    return Plan(Params(runs=runs, analysis={"resamples": 100, "folds": 2}, repair=repair))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, chdir(tmp_path_factory.mktemp("sweep")):
        patch.setitem(BACKENDS, "teller", teller.__name__)
        for job in plan([0, 1]).jobs.values():
            if Freshness().fault(job):
                run_job(job)
        yield Path.cwd()


def test_seeds_that_cannot_tell_alone_can_together(folder):
    metrics = json.loads((folder / "reports/metrics.json").read_text())
    pools = [each for each in metrics.values() if each["sweep"]["pools"]]
    seeds = [metrics[name] for name in pools[0]["sweep"]["pools"]]
    assert all("too_few_errors" in seed["limits"] for seed in seeds)
    assert (len(metrics), pools[0]["limits"], pools[0]["chains"]) == (6, {}, 60)
    fixed = [each["repair"]["vote-3"]["fixed"] for each in (pools[0], *seeds)]
    assert fixed[0] == fixed[1] + fixed[2]
    (difference,) = pools[1]["paired"].values()  # the two models are one script
    assert difference["problems"] == 60
    assert difference["first_slip"] == {"value": 0, "low": 0, "high": 0}
    report = (folder / "reports/report.md").read_text()
    assert report.index("comparison.svg") < report.index("Paired diff") < report.index("<details>")
    assert "shares the lead" in report
    assert "is not shown: +0.0 points (+0.0 to +0.0), paired on 60 problems" in report
    summary = json.loads((folder / "reports/summary.json").read_text())
    for name, each in metrics.items():
        assert summary[name]["f1"] == round(each["verdicts"]["first-slip"]["f1"]["value"], 4)
    assert (folder / "reports/comparison.pdf").read_bytes().startswith(b"%PDF")


def test_the_csv_runs_no_formula(folder):
    rows = list(csv.DictReader((folder / "reports/comparison.csv").read_text().splitlines()))
    assert {row["model"] for row in rows} == {"small", "'=big"}
    assert [row["seed"] for row in rows] == ["0", "1", "0", "1", "", ""]


def test_one_more_value_costs_only_its_own_shards(folder):
    found = status(plan([0, 1, 2]))
    waiting = [job for job in found["jobs"] if job["state"] == "will run"]
    assert all("seed2" in job["runs"][0] for job in waiting if "tokens" in job)
    assert found["cost"]["shards"] == 4  # a decode and a redo for each model


def test_results_are_tidy_and_agree_with_the_metrics(folder):
    found = slipfinder.results(folder)
    assert (len(found.traces), len(found.steps)) == (120, 480)
    assert {"seed", "model", "p_first_slip", "arithmetic.holds"} <= set(found.steps)
    erring = found.traces.dropna(subset="first_error").query("model == 'small'")
    best = found.steps.loc[found.steps.groupby(["run", "trace"], sort=False).p_first_slip.idxmax()]
    assert best.step.tolist() == found.traces["suspect_first-slip"].tolist()
    pooled = found.metrics.query("pooled and model == 'small'").set_index(["metric", "method"])
    share = (erring.first_error == erring["suspect_first-slip"]).mean()
    assert pooled.value["first_slip_found", "first-slip"] == pytest.approx(share)
    with pytest.raises(slipfinder.SlipfinderError, match="name a study folder"):
        slipfinder.results(folder / "reports")


def test_a_paired_difference_uses_only_shared_problems():
    problems, ones = np.array([f"p{n}" for n in range(30)], object), np.ones(20)
    run = Outcomes(problems[:20], np.r_[np.zeros(10), ones[:10]], ones)
    other = Outcomes(problems[10:], np.r_[np.zeros(4), ones[:16]], np.nan * ones)
    found = paired(run, other, 200, 0)
    assert (found["first_slip"]["value"], found["accuracy"]["value"]) == (0.4, None)
    assert (
        paired(run, other._replace(problems=np.roll(problems, -15)[:20][::-1] + "x"), 200, 0)
        is None
    )


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"seed": 3}, r":6: runs.a.sweep.seed: give a list"),
        ({"seed": [1, 1]}, "list each value once"),
        ({"sead": [1]}, r":6: runs.a.sweep.sead: unknown key; did you mean 'seed'"),
        ({"model.dtype": ["half"]}, r"runs.a.sweep.model.dtype: should be"),
        ({"seed": [*range(40)], "chains_per_depth": [*range(40)]}, "past the limit of 1,000"),
        ([1], "runs.a.sweep: give keys"),
    ],
)
def test_a_bad_sweep_is_named_where_it_stands(write, sweep, message):
    params = {"runs": {"a": {"model": "m", "task": "totals", "sweep": sweep}}}
    with pytest.raises(slipfinder.SlipfinderError, match=message):
        load_params(write(yaml.safe_dump(params, sort_keys=False), "params.yaml"))


def test_a_swept_setting_of_no_task_asks_for_the_task(write):
    params = "runs:\n  a:\n    model: m\n    sweep: {task.digits: [2, 3]}\n"
    with pytest.raises(slipfinder.SlipfinderError, match=r":4: .*digits: the run has no task"):
        load_params(write(params, "params.yaml"))


def test_dotted_keys_reach_into_a_short_form():
    sweep = {"task.digits": [2, 3], "seed": [0, 1]}
    runs = Params(runs={"a": {"model": "m", "task": "totals", "sweep": sweep}}).runs
    assert (runs["a-digits3-seed1"].task.digits, runs["a-digits3-seed1"].seed) == (3, 1)
