"""The whole DAG, on a real model."""

import json
import re

import pytest
from support.study import Study

from slipfinder._study.tools.folder import make_study

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    make_study(folder := tmp_path_factory.mktemp("smoke") / "my study", "smoke")
    study = Study(folder)
    study.output = study.run("snakemake")
    return study


def test_it_ends_in_a_report(study):
    assert f"Report: {study.folder / 'reports/report.html'}" in study.output
    metrics = json.loads(study.read("reports/metrics.json"))["smoke"]
    assert metrics["chains"] == 50
    assert metrics["auroc"]["raw"] > 0.7
    assert metrics["repair"]["none"]["accuracy"] == metrics["final_accuracy"]
    assert [name for name, at in metrics["repair"].items() if at["uses_labels"]] == ["oracle"]
    (shown,) = re.findall(r"confidence finds it in (\d+%)", study.read("reports/report.md"))
    assert shown == f"{metrics['localization']['all']['first']['first-slip']:.0%}"
    assert len(list(study.folder.glob("logs/decode/*.benchmark.tsv"))) == 1


def test_a_second_run_does_nothing(study):
    assert not study.jobs()
    assert "intact and current" in study.run("slipfinder", "verify")


def test_lineage_reaches_the_chains(study, cli, monkeypatch):
    monkeypatch.chdir(study.folder.parent)
    report = study.folder / "reports/report.html"
    tree = json.loads(cli("lineage", report, "--json").out)
    decode = next(job for job in tree["jobs"].values() if job["stage"] == "decode")
    assert (decode["ran"]["dtype"], decode["ran"]["revision"][:7]) == ("float32", "12fd25f")
    assert tree["jobs"][decode["needs"][0]]["params"]["seed"] == 0
    assert str(study.folder) not in json.dumps(tree)
    assert "chains d4-0-" in cli("lineage", report).out
    edges = sum(len(job["needs"]) for job in tree["jobs"].values())
    assert cli("lineage", report, "--format", "mermaid").out.count("-->") == edges
    assert "no record lists" in cli("lineage", study.folder / "Snakefile").err


def test_a_job_refuses_a_key_that_is_not_the_plans(study):
    assert "mislabelled" in study.run("slipfinder", "_job", "means", "smoke", "0", status=2)
    assert "edit that file" in study.run("snakemake", "--config", "seed=1", status=2)
