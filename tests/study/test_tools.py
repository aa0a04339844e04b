"""What an expert user of Snakemake and DVC expects of each, tried with the real ones."""

import json
import re
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.simulate import records, simulate
from support.study import Study, append

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Run `a` is on the scripted model, which never errs. Run `b` is a file with slips."""
    study = Study.told(tmp_path_factory.mktemp("finished") / "study")
    lines = map(json.dumps, records(simulate(200, 0)))
    (study.folder / "b.jsonl").write_text("\n".join(lines))
    study.set("runs.b", {"file": "b.jsonl"})
    study.run("snakemake")
    study.commit()
    return study.folder


@pytest.fixture
def study(finished, tmp_path):
    return Study(shutil.copytree(finished, tmp_path / "study", symlinks=True))


def would_run(study):
    return re.findall(r"Running stage '(\w+)'", study.run("dvc", "repro", "--dry"))


def test_the_engine_and_the_plumbing_rerun_nothing(study):
    package = study.own_package()
    (kernels,) = [
        p for p in package.glob("_models/local/**/*.py") if "@triton.jit" in p.read_text()
    ]
    for path in ("_models/prices.py", "_progress.py", "_errors.py", kernels):
        append(package / path, "ADDED = 1\n")
    assert not study.jobs()
    assert not would_run(study)


@pytest.mark.parametrize(
    ("key", "stages"),
    [
        ("decode.top_k", ["decode", "check", "localize", "report"]),
        ("analysis.min_offset_steps", ["localize", "report"]),
    ],
)
def test_a_dry_run_of_dvc_names_each_stage_that_then_runs(study, key, stages):
    assert "up to date" in study.run("dvc", "status")
    study.set(key, 7)
    assert would_run(study) == stages
    assert re.findall(r"Running stage '(\w+)'", study.run("dvc", "repro")) == stages
    assert "up to date" in study.run("dvc", "status")


def test_dvc_sees_an_edit_to_the_installed_code(study):
    package = study.own_package()
    study.run("snakemake")
    append(package / "_evaluate/null.py", "ADDED = 1\n")
    assert would_run(study) == ["localize", "report"]


def test_the_manuals_own_rule_follows_its_params_its_code_and_the_study(study):
    manual = (Path(__file__).parents[2] / "docs/lineage.md").read_text()
    (text,) = re.findall(r"```snakemake\n(.*?)```", manual, re.DOTALL)
    (rule := study.folder / "rules/mine.smk").write_text(text)
    command = "snakemake", "doubtful"
    assert study.jobs(*command) == Counter(doubtful=1)
    assert len(pd.read_csv(study.folder / "reports/doubtful.csv")) == 20
    assert not study.jobs(*command)
    rule.write_text(rule.read_text().replace("most=20", "most=5"))
    assert study.jobs(*command) == Counter(doubtful=1)
    rule.write_text(rule.read_text().replace("nlargest", "nsmallest"))
    assert study.jobs(*command) == Counter(doubtful=1)
    study.set("analysis.min_offset_steps", 7)
    assert study.jobs(*command) == Counter(localize=2, repair=2, figures=2, report=1, doubtful=1)


def test_snakemakes_own_report_graph_reasons_and_forcing(study):
    study.run("snakemake", "--report", "all.zip")
    assert any("trend" in name for name in zipfile.ZipFile(study.folder / "all.zip").namelist())
    graph = study.run("snakemake", "--rulegraph")
    assert set(re.findall(r'label = "(\w+)"', graph)) == {
        *("all", "chains", "decode", "traces", "means", "residuals"),
        *("localize", "repair", "figures", "report"),
    }
    assert not re.search(r"\b(\d+) -> \1\b", graph)
    assert study.jobs("snakemake", "--forcerun", "report") == Counter(report=1)
    study.set("analysis.min_offset_steps", 7)
    reasons = re.findall(r"reason: (.*)", study.run("snakemake", "-n"))
    assert sum("Params have changed" in reason for reason in reasons) >= 2
    assert not any(".snakemake" in reason or "Forced" in reason for reason in reasons)


def test_the_trend_figure_and_the_null_follow_the_means_stage(study):
    def figures():
        (null,) = (json.loads(study.read("reports/metrics.json"))["b"]["dip"]["0"]["null_low"],)
        return pd.read_csv(study.folder / "reports/plots/trend/b.csv")["mean"], null

    means, null = figures()
    stage = study.own_package() / "_study/stages/means.py"
    stage.write_text(stage.read_text().replace('"mean": means', '"mean": means - 0.25'))
    study.run("snakemake")
    new_means, new_null = figures()
    assert list(new_means) == pytest.approx(list(means - 0.25), abs=1e-3)
    assert new_null == pytest.approx(null + 0.25, abs=1e-3)


def test_dvc_shows_the_studys_own_method_and_few_hashes(study):
    lines = map(json.dumps, records(simulate(200, 1)))
    (study.folder / "b.jsonl").write_text("\n".join(lines))
    study.run("snakemake")
    (changed,) = json.loads(study.run("dvc", "metrics", "diff", "--json")).values()
    assert {"b.detrended", "b.dip"} <= changed.keys()
    columns = study.run("dvc", "exp", "show", "--csv").partition("\n")[0].split(",")
    assert sum(name.startswith(("results/", "workflow/")) for name in columns) <= 9


def test_only_what_was_measured_has_a_figure_and_a_removed_run_has_none(study):
    def drawn(run):
        return {path.stem for path in study.folder.glob(f"reports/figures/{run}/*.svg")}

    assert "dip" in drawn("b") - drawn("a")
    params = yaml.safe_load(study.read("params.yaml"))
    study.set("runs", {"a": params["runs"]["a"]})
    study.run("snakemake")
    assert not drawn("b")
    assert "b.csv" not in study.run("dvc", "plots", "show", "--json")
