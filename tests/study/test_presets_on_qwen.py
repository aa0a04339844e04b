"""Each preset that runs a local model, shrunk, on a tiny random Qwen3.5."""

import json
from pathlib import Path

import pytest
import yaml
from support.dag import run_plan
from support.tiny import save_tiny

from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.tools.folder import presets

PRESETS = {name: yaml.safe_load(path.read_text()) for name, path in presets().items()}
# The others run no model, or the kind of run of one of these.
KINDS = ["default", "repair", "checks", "qwen35-4b", "stories", "gsm8k", "tested", "benchmarks"]
QUESTIONS = [{"question": f"What is {n} + {n * 11}?", "answer": str(n * 12)} for n in range(1, 5)]
LABELLED = [
    {"problem": f"Add {n}.", "steps": ["1 + 1 = 2", f"2 + {n} = 4"], "first_error": error}
    for n, error in [(2, None), (3, 2), (14, 2), (5, 2)]
]


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    folder = save_tiny(tmp_path_factory.mktemp("qwen"), "qwen3.5", context=2048)
    return {"name": str(folder), "dtype": "float32"}


def shrunk(run, qwen):
    run = run | {"model": qwen}
    if "checks" in run:
        run["checks"] = [c | {"model": qwen} if "model" in c else c for c in run["checks"]]
    if dataset := run.pop("dataset", None):
        key, rows = ("questions", QUESTIONS) if dataset == "gsm8k" else ("file", LABELLED)
        Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        run[key] = "rows.jsonl"
    else:
        run |= {"depths": [2, 3], "chains_per_depth": 2}
    return run | ({"max_tokens": 12} if "max_tokens" in run else {})


@pytest.mark.parametrize("preset", KINDS)
def test_every_stage_that_runs_a_model(tmp_path, monkeypatch, qwen, preset):
    monkeypatch.chdir(tmp_path)
    params = PRESETS[preset]
    repair = params.get("repair", {})
    repair |= {key: new for key, new in (("stronger", qwen), ("tokens", 20)) if key in repair}
    run = shrunk(next(iter(params["runs"].values())), qwen)
    small = {"runs": {"a": run}, "repair": repair, "analysis": {"resamples": 100}}
    Path("params.yaml").write_text(yaml.safe_dump(small))
    # A random model has too few right steps to be worth a repair, so the gate is held open.
    monkeypatch.setattr("slipfinder._study.job.Job.is_skipped", False)
    plan = Plan(load_params())
    run_plan(plan, "repair")
    ran = {
        job: json.loads(job.record.read_text())["ran"]
        for job in plan.jobs.values()
        if job.local_models
    }
    assert {facts["engine"] for facts in ran.values()} == {"slots"}
    stages = {job.stage for job, facts in ran.items() if facts["tokens_computed"]}
    assert stages & {"decode", "score"}
    assert ("redo" in stages) == bool(repair.get("policies"))
