"""The plan and dvc.yaml, held to each other."""

from pathlib import Path

import yaml

from slipfinder._study.declared import STAGES
from slipfinder._study.load import load_params
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._study.tools.dvc import DVC_STAGES
from slipfinder._study.tools.folder import presets

ROOT = Path(__file__).parents[2]


def test_the_plan_gives_a_job_only_what_its_stage_reads(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labelled.jsonl").touch()  # which the preset `agent` expects
    jobs = [job for path in presets().values() for job in Plan(load_params(path)).jobs.values()]
    checked = {"file": str(ROOT / "README.md"), "checks": ["arithmetic"]}
    rolled = {"model": "m", "task": "stories", "labels": "rollouts"}
    jobs += Plan(Params(runs={"a": checked, "b": rolled})).jobs.values()
    edges = {(job.stage, need.stage) for job in jobs for need in (*job.needs, *job.gates)}
    assert edges == {(name, need) for name, layout in STAGES.items() for need in layout.needs}


def test_a_dvc_stage_depends_on_all_results_that_its_jobs_read_and_tracks_all_they_write():
    declared = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    earlier = {}  # each stage of the study, with the DVC stage that makes it
    for name, (stages, _) in DVC_STAGES.items():
        stage = declared[name]
        outs = {key: o[key] for o in stage["outs"] + stage.get("metrics", []) for key in o}
        assert all(options["persist"] for options in outs.values())
        files = [path for each in stages for path in STAGES[each].files("a")]
        assert all(any(path.is_relative_to(out) for out in outs) for path in files)
        read = {earlier[n] for each in stages for n in STAGES[each].needs if n not in stages}
        followed = {earlier[n] for n in earlier if f"results/{STAGES[n].folder}" in stage["deps"]}
        assert read <= followed
        earlier |= dict.fromkeys(stages, name)
    assert earlier.keys() == STAGES.keys()
