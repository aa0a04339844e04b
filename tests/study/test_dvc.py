"""One study's life with real DVC, installed from the built wheel."""

import json
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest
from support.study import AFTER_DECODE, Study, append

pytestmark = pytest.mark.slow
REPRO = ("dvc", "repro")


def test_dvc(tmp_path):
    study = Study.told(tmp_path / "my study")
    assert study.jobs(*REPRO) == AFTER_DECODE + Counter(chains=1, decode=1)
    assert json.loads(study.run("dvc", "status", "--json")) == {}
    study.run("dvc", "remote", "add", "--default", "store", str(tmp_path / "remote"))
    old, report = study.commit(), study.read("reports/report.html")
    assert "results/" not in study.run("git", "ls-files")

    # After plain snakemake, DVC's record is current, and a colleague gets what was made.
    study.set("runs.a.seed", 1)
    assert study.jobs("snakemake")["decode"] == 1
    assert json.loads(study.run("dvc", "status", "--json")) == {}
    changed = study.run("dvc", "metrics", "diff")
    assert "a.step_auroc" in changed or "a.accuracy" in changed
    assert len(changed.splitlines()) < 14
    differs = study.run("slipfinder", "lineage", "reports/report.html", "--diff", old)
    for line in ("runs.a.seed: unset -> 1", "code: the same", "libraries: the same", "figures:\n"):
        assert line in differs
    study.run("dvc", "plots", "diff")
    assert "Mean of analysis.signal by position" in study.read("dvc_plots/index.html")
    study.commit()
    study.run("dvc", "push")
    study.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Study(tmp_path / "clone")
    clone.run("dvc", "pull")
    clone.run("slipfinder", "verify")
    assert clone.read("reports/report.html") == study.read("reports/report.html") != report
    append(clone.folder / "model/config.json", "\n")
    assert clone.jobs(*REPRO, "decode") == Counter(decode=1)

    study.run("git", "checkout", "--quiet", old)
    study.run("dvc", "checkout")
    assert study.read("reports/report.html") == report
    assert study.jobs("snakemake") <= AFTER_DECODE
    shutil.rmtree(study.folder / ".slipfinder")  # so that only DVC has them
    (shard, _), mine = study.shards(), study.folder / "results/logits/notes.txt"
    mine.write_text("mine")
    shard.write_bytes(shard.read_bytes()[:100])
    assert shard.name in study.run("slipfinder", "verify", status=1)
    assert "restored 1 files" in study.run("slipfinder", "restore")
    study.run("slipfinder", "verify")
    assert mine.read_text() == "mine"


def test_the_wheel_makes_a_study_that_runs(tmp_path, data):
    """In a new environment that borrows only the dependencies."""
    data("qwen35-4b-run/localize.json")
    run = lambda *command: subprocess.run(command, check=True, capture_output=True)  # noqa: E731
    run(sys.executable, "-m", "build", "--outdir", tmp_path, Path(__file__).parents[2])
    run(sys.executable, "-m", "venv", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(python, "-m", "pip", "install", "--no-deps", *tmp_path.glob("*.whl"))
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for tool in ("snakemake", "dvc"):
        (python.parent / tool).write_text(f'#!/bin/sh\nexec "{python}" -m {tool} "$@"\n')
        (python.parent / tool).chmod(0o755)
    run(python.parent / "slipfinder", "init", tmp_path / "my study", "--preset", "published")
    study = Study(tmp_path / "my study", python.parent)
    study.env.pop("PYTHONPATH", None)
    assert str(site) in study.run("python", "-c", "import slipfinder; print(slipfinder.__file__)")
    assert study.jobs("snakemake") == AFTER_DECODE
    assert "| Single-slip: detrended | 0.56 | 0.562 |" in study.read("reports/report.md")
