"""Snakemake, DVC and git in any order: no shard is computed twice, and nothing stale passes."""

import html
import os
import re
import shutil
import signal
import subprocess
import time
from random import Random

import pytest
from support.study import Study

pytestmark = pytest.mark.slow


class Researcher:
    """Each method is one thing that a researcher might do next."""

    def __init__(self, study, rng):
        self.study, self.rng, self.commits = study, rng, [study.commit()]

    def change(self):
        key, values = self.rng.choice([("seed", [0, 1, 2]), ("chains_per_depth", [2, 4, 6])])
        self.study.set(f"runs.a.{key}", self.rng.choice(values))

    def decode(self):
        self.change()
        self.study.run("snakemake", "all_decode")

    def snakemake(self):
        self.change()
        self.study.run("snakemake")

    def repro(self):
        self.change()
        self.study.run("dvc", "repro", "decode")

    def experiment(self):
        size = self.rng.choice([2, 4, 6])
        self.study.run("dvc", "exp", "run", "-S", f"runs.a.chains_per_depth={size}", "decode")

    def fail_halfway(self):
        self.change()
        shutil.rmtree(blocker := self.study.folder / "logs/traces", ignore_errors=True)
        blocker.parent.mkdir(exist_ok=True)
        blocker.touch()  # a file, where the job's log needs a folder
        with self.study.start("snakemake", "--forcerun", "traces") as process:
            process.communicate()
        assert process.returncode
        blocker.unlink()

    def force_and_fail(self):
        self.study.run("snakemake", "all_decode")
        self.study.env["TELLER_FAILS"] = "1"
        self.study.run("snakemake", "all_decode", "--forcerun", "decode", status=1)
        del self.study.env["TELLER_FAILS"]
        assert not self.study.computed("snakemake", "all_decode")

    def commit(self):
        (self.study.folder / "notes.md").write_text(str(len(self.commits)))
        self.commits.append(self.study.commit())

    def go_back(self):
        self.study.run("git", "checkout", "--quiet", "--force", self.rng.choice(self.commits))
        self.checkout()

    def checkout(self):
        with self.study.start("dvc", "checkout", "--force") as process:
            process.communicate()  # it fails for the stages that no run has reached


MOVES = ["decode", "snakemake", "repro", "experiment", "fail_halfway", "commit", "go_back"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SLIPFINDER_SEQUENCES", 1))))
def test_random_sequences(tmp_path, seed):
    study, rng = Study.told(tmp_path / "mixed/study"), Random(seed)
    researcher = Researcher(study, rng)
    for move in rng.sample([*MOVES, "checkout", "force_and_fail"], k=len(MOVES) + 2):
        getattr(researcher, move)()
    for key, value in (("seed", rng.randrange(3)), ("chains_per_depth", 6)):
        study.set(f"runs.a.{key}", value)
    study.run("snakemake")
    study.run("slipfinder", "verify")
    assert set(study.asked().values()) == {1}

    # The run from nothing is the one that the page prints.
    (commands,) = re.findall(r'id="commands"[^>]*>([^<]*)', study.read("reports/report.html"))
    (empty := tmp_path / "fresh").mkdir()
    env = study.env | {"FROM": str(study.folder)}
    subprocess.run(["sh", "-ec", html.unescape(commands)], cwd=empty, env=env, check=True)
    fresh = Study(empty / "study")
    for name in ("metrics.json", "report.md"):
        ours, theirs = (
            each.read(f"reports/{name}").split("## Lineage")[0] for each in (study, fresh)
        )
        assert ours == theirs


def test_a_forced_checkout_of_an_older_lock_loses_no_shard(tmp_path):
    study = Study.told(tmp_path / "study")
    study.run("snakemake", "all_decode")
    study.commit()
    study.set("runs.a.chains_per_depth", 6)
    study.run("snakemake", "all_decode")
    study.run("git", "checkout", "dvc.lock")
    study.run("dvc", "checkout", "--force", "decode")
    assert len(study.shards()) == 2
    assert "decode    2 current, 1 stored" in study.run("slipfinder", "status")
    study.run("snakemake", "all_decode")
    assert (len(study.shards()), set(study.asked().values())) == (3, {1})


def test_forcerun_asks_again_though_the_replies_are_cached(tmp_path):
    study = Study.told(tmp_path / "study")
    shutil.rmtree(study.folder / ".git")
    study.run("snakemake", "all_decode")
    study.run("snakemake", "all_decode", "--forcerun", "decode")
    assert set(study.asked().values()) == {2}


def test_a_job_that_outlives_snakemake_counts(tmp_path):
    study = Study.told(tmp_path / "study")
    shutil.rmtree(study.folder / ".git")
    study.env["TELLER_SECONDS"] = "1"
    with study.start("sh", "-c", "exec snakemake all_decode >log 2>&1") as first:
        while not study.asked():
            assert first.poll() is None
            time.sleep(0.05)
        os.kill(first.pid, signal.SIGKILL)
    assert "--unlock" in study.run("snakemake", "all_decode", status=1)
    study.run("snakemake", "--unlock")
    assert "DVC has no record" in study.run("snakemake", "all_decode")
    assert (len(study.shards()), set(study.asked().values())) == (2, {1})


def test_a_busy_dvc_is_named_and_does_not_fail_the_run(tmp_path):
    from dvc.lock import Lock

    study = Study.told(tmp_path / "study")
    (study.folder / ".dvc/tmp").mkdir()
    with Lock(str(study.folder / ".dvc/tmp/lock")):
        assert "DVC has not recorded the results" in study.run("snakemake", "all_decode")
