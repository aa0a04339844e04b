"""The DAG up to repair, in this process, on a scripted backend."""

from collections import Counter

import pytest
from support import careless
from support.careless import ASKED
from support.dag import run_study

from slipfinder._files import read_json
from slipfinder._models.settings import BACKENDS
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._study.running.runner import run_job


def test_located_fixes_what_the_checks_find_and_reuses_their_findings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(BACKENDS, "careless", careless.__name__)
    run = {"model": {"name": "m", "backend": "careless"}, "task": "totals", "checks": ["reverse"]}
    run |= {"depths": [3], "chains_per_depth": 80}
    repair = {"policies": ["located", "vote-3"]}
    plan, asked = Plan(Params(runs={"a": run}, repair=repair, analysis={"resamples": 100})), {}
    for job in plan.jobs.values():
        if job.stage not in ("figures", "report"):
            ASKED.clear()
            run_job(job)
            asked[job.stage] = Counter(line for line in ASKED if " - " in line)

    policies = read_json(plan.job("repair", "a").outputs[0])["metrics"]["repair"]
    assert policies["none"]["accuracy"] < 0.7
    assert (policies["located"]["accuracy"], policies["located"]["broken"]) == (1, 0)
    assert policies["located"]["tokens"] > policies["none"]["tokens"]
    # Only rivals and rewritten steps were new to the checks.
    assert asked["redo"]
    assert not asked["redo"] & asked["check"]


@pytest.mark.parametrize(("trust", "is_checked"), [(1, False), (0, True)])
def test_a_users_signal_says_which_steps_repair_questions(tmp_path, monkeypatch, trust, is_checked):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(BACKENDS, "careless", careless.__name__)
    (tmp_path / f"always{trust}.py").write_text(f"def same(tokens):\n    return {trust}\n")
    run = {"model": {"name": "m", "backend": "careless"}, "task": "totals", "depths": [3]}
    run |= {"chains_per_depth": 80}
    run_study(run, "repair", f"always{trust}:same", repair={"policies": ["alone"]})
    (redone,) = (p for p in tmp_path.glob("results/redone/*.json") if "lineage" not in p.name)
    questioned = {each["alone"]["checked"] for each in read_json(redone)["chains"].values()}
    assert questioned == {3 if is_checked else 0}
