"""Saying why a job will run, in this process, on a scripted model."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import teller
from support.study import Study, append

from slipfinder._cli.jobs import load_plan
from slipfinder._models.settings import BACKENDS
from slipfinder._study.running.runner import run_job
from slipfinder._study.store import plugin_code

GRADER = """
import sys
sys.path.insert(0, "lib")
import the_rule

class Mine:
    data_files = ["answers.txt"]

    def is_right(self, text, answer):
        return the_rule.RIGHT and __import__("the_late" + "_rule").RIGHT
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = Study.told(tmp_path_factory.mktemp("told") / "study")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(study.folder)
        patch.setitem(BACKENDS, "teller", teller.__name__)
        for job in load_plan().jobs.values():
            run_job(job)
    return study.folder


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "study"))
    monkeypatch.setitem(BACKENDS, "teller", teller.__name__)
    return Study(tmp_path / "study")


def test_a_current_study(study, cli):
    assert cli("status").out.endswith("Everything is current.\n")
    assert json.loads(cli("status", "--json").out)["cost"] == {
        "shards": 0,
        "tokens": 0,
        "seconds": 0,
    }


@pytest.mark.parametrize(
    ("key", "value", "cause", "shards"),
    [
        ("runs.a.model.dtype", "bfloat16", "runs.a.model.dtype: auto -> bfloat16", 2),
        ("runs.a.seed", 1, "runs.a.seed: 0 -> 1", 2),
        ("runs.a.task", {"name": "stories", "digits": 3}, "runs.a.task.digits: unset -> 3", 2),
        ("runs.a.chains_per_depth", 6, "run a has a new shard of chains", 1),
        ("runs.a.chains_per_depth", 2, "traces a now reads other shards", 0),
        ("runs.a.split", "lines", "runs.a.split: auto -> lines", 0),
        ("analysis.seed", 3, "analysis.seed: 0 -> 3", 0),
    ],
)
def test_each_cause_is_named_with_its_cost(study, cli, key, value, cause, shards):
    study.set(key, value)
    found = json.loads(cli("status", "--json").out)
    assert found["jobs"][-1]["causes"] == [cause]
    assert found["cost"]["shards"] == shards
    assert found["cost"]["tokens"] == shards * 2 * 512
    assert found["cost"]["seconds"] is not None
    assert cause in cli("status").out
    assert f"! stale: {cause}" in cli("lineage", "reports/report.html").out


def test_a_models_file(study, cli):
    append(Path("model/config.json"), "\n")
    assert "file model/config.json has changed" in cli("status").out


def test_restore_brings_back_just_what_is_lost(study, cli):
    gone, damaged = study.shards()
    study.commit()
    gone.unlink()
    damaged.write_bytes(b"x")
    Path("reports/report.md").unlink()
    Path("results/logits/notes.txt").write_text("mine")
    assert "slipfinder restore" in cli("verify").err
    assert len(cli("restore").out.splitlines()) == 3
    assert cli("verify").status == 0
    assert Path("results/logits/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("edited", ["lib/the_rule.py", "lib/the_late_rule.py", "answers.txt"])
def test_a_plugin_is_keyed_by_all_that_it_loads(study, cli, monkeypatch, edited):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("lib").mkdir()
    for name in ("lib/the_rule.py", "lib/the_late_rule.py", "answers.txt"):
        Path(name).write_text("RIGHT = True\n")
    Path("the_grader.py").write_text(GRADER)
    study.set("runs.a.grader", "the_grader:Mine")

    def start_anew():
        for name in ("the_grader", "the_rule", "the_late_rule"):
            sys.modules.pop(name, None)
        sys.path_importer_cache.clear()

        plugin_code._users.cache_clear()

    start_anew()
    run_job(load_plan().job("traces", "a"))
    start_anew()
    assert "traces    1 current" in cli("status").out
    Path(edited).write_text("RIGHT = False\n")
    start_anew()
    assert "traces    1 will run" in (said := cli("status").out)
    assert f"{Path(edited).stem}" in said
