"""One study's life with real DVC, installed from the built wheel."""

import json
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest
from support.study import AFTER_DECODE, Study, append

pytestmark = pytest.mark.slow
REPRO = ("dvc", "repro")
FROM_LOCALIZE = Counter(["localize", "repair", "figures", "render"])


def test_dvc(tmp_path, tiny_folder):
    study = Study.tiny(tmp_path / "my study", tiny_folder)
    study.set("runs.a.chains_per_depth", 4)
    assert study.jobs(*REPRO) == AFTER_DECODE + Counter(chains=1, decode=1)
    assert not study.jobs("snakemake")
    assert json.loads(study.run("dvc", "status", "--json")) == {"plan": ["always changed"]}
    assert "residuals" in study.run("dvc", "dag", "--dot")
    study.run("dvc", "remote", "add", "--default", "store", str(tmp_path / "remote"))
    old, report = study.commit(), study.read("reports/report.html")
    study.run("dvc", "push")
    assert "results/" not in study.run("git", "ls-files")

    study.set("runs.a.seed", 1)
    assert study.jobs("snakemake")["decode"] == 1
    assert not study.jobs(*REPRO)
    assert "a.position_mean.1" in study.run("dvc", "metrics", "diff")
    study.run("dvc", "plots", "diff")
    assert "Mean confidence by position" in study.read("dvc_plots/index.html")
    study.commit()

    study.run("git", "checkout", "--quiet", old)
    study.run("dvc", "checkout")
    assert not study.jobs("snakemake") + study.jobs(*REPRO)
    assert study.read("reports/report.html") == report

    (shard,) = study.shards()
    shard.write_bytes(shard.read_bytes()[:100])
    assert shard.name in study.run("slipfinder", "_check", "decode", status=2)
    study.run("dvc", "checkout", "--force")
    study.run("slipfinder", "verify")
    assert study.jobs("dvc", "exp", "run", "-S", "analysis.resamples=200") == FROM_LOCALIZE

    study.run("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Study(tmp_path / "clone")
    clone.run("git", "checkout", "--quiet", old)
    clone.run("dvc", "pull")
    clone.run("slipfinder", "verify")
    assert "chains d3-0" in clone.run("slipfinder", "lineage", "reports/report.html")
    assert not clone.jobs("snakemake") + clone.jobs(*REPRO)
    append(clone.folder / "model/config.json", "\n")  # DVC knows nothing of this file
    assert clone.jobs(*REPRO, "decode") == Counter(decode=1)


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
    assert str(site) in study.run("python", "-c", "import slipfinder; print(slipfinder.__file__)")
    assert study.jobs(*REPRO) == AFTER_DECODE
    assert not study.jobs("snakemake")
    assert "| Single-slip: detrended | 0.56 | 0.562 |" in study.read("reports/report.md")
