"""The rules and dvc.yaml, held to the stages as they are declared."""

from pathlib import Path

import yaml

from slipfinder._study.declared import STAGES
from slipfinder._study.load import load_params
from slipfinder._study.params import Params
from slipfinder._study.planning.plan import Plan
from slipfinder._study.upkeep.folder import presets

ROOT = Path(__file__).parents[2]


def test_the_plan_gives_a_job_only_what_its_stage_reads(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    jobs = [job for path in presets().values() for job in Plan(load_params(path)).jobs.values()]
    checked = {"file": str(ROOT / "README.md"), "checks": ["arithmetic"]}
    rolled = {"model": "m", "task": "stories", "labels": "rollouts"}
    jobs += Plan(Params(runs={"a": checked, "b": rolled})).jobs.values()
    edges = {(job.stage, need.stage) for job in jobs for need in (*job.needs, *job.gates)}
    assert edges == {(name, need) for name, layout in STAGES.items() for need in layout.needs}


def test_dvc_yaml_has_each_stage_with_its_inputs_and_outputs():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    assert list(stages) == ["plan", *STAGES]
    for name, layout in STAGES.items():
        stage = stages[name]

        needs = [f"results/{STAGES[need].folder}" for need in layout.needs]
        assert stage["deps"] == [f"results/keys/{name}.txt", *needs]
        outs = {key: o[key] for o in stage["outs"] + stage.get("metrics", []) for key in o}
        assert all(options["persist"] for options in outs.values())
        assert all(any(path.is_relative_to(out) for out in outs) for path in layout.files("a"))
