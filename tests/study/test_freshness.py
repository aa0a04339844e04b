"""What reruns after each change, counted with real Snakemake."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter

import pytest
from support.simulate import records, simulate
from support.study import AFTER_DECODE, Study, append
from support.tiny import save_tiny

pytestmark = pytest.mark.slow
BOTH_SHARDS = AFTER_DECODE + Counter(decode=1)  # with one load of the model
OWN_TASK = "from slipfinder.examples.lookup import Lookup\n\nclass Mine(Lookup):\n    pass\n"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_folder):
    study = Study.tiny(tmp_path_factory.mktemp("finished") / "study", tiny_folder)
    assert study.jobs() == BOTH_SHARDS + Counter(chains=1)
    return study.folder


@pytest.fixture
def study(finished, tmp_path):
    """A copy with no Snakemake metadata, as in a fresh clone."""
    return Study(shutil.copytree(finished, tmp_path / "study", ignore=lambda *_: [".snakemake"]))


def test_touching_comments_and_resources(study):
    append(study.own_package() / "_tasks/decoder.py", "# a comment\n")
    study.set("compute", {"batch_size": 1, "job_minutes": 5})
    for path in [*study.folder.glob("results/chains/*.json"), *study.folder.glob("model/*")]:
        path.touch()
    assert not study.jobs()


def test_the_report_template(study):
    append(study.own_package() / "_report/templates/report.md.j2", "The end.\n")
    assert study.jobs() == Counter(figures=1, report=1)  # both are keyed by the templates
    assert study.read("reports/report.md").endswith("The end.\n")


def test_analysis_code(study):
    append(study.own_package() / "_evaluate/null.py", "CHANGED = 1\n")
    assert study.planned() == Counter(["localize", "repair", "figures", "report"])


def test_a_parameter_there_and_back(study):
    def page():
        return study.read("reports/report.html").partition('id="rebuild"')[0]

    before = page()
    for value in (1, 20):
        study.set("analysis.min_offset_steps", value)
        assert study.jobs() == Counter(["localize", "repair", "figures", "report"])
        assert (page() == before) == (value == 20)


def test_more_chains_and_back_then_prune(study):
    before, old = study.read("reports/metrics.json"), study.shards()
    study.set("runs.a.chains_per_depth", 12)
    assert study.jobs("snakemake", "all_traces") == Counter(chains=1, decode=1, traces=1)
    study.set("runs.a.chains_per_depth", 8)
    assert study.computed() == 0
    assert study.read("reports/metrics.json") == before
    (study.folder / "results/logits/notes.txt").write_text("mine")
    assert "6 files" in study.run("slipfinder", "prune")
    assert len(study.shards()) == 3
    study.run("slipfinder", "prune", "--delete")
    assert (study.shards(), study.read("results/logits/notes.txt")) == (old, "mine")
    assert not study.planned()


def test_another_run_from_a_file_that_then_changes(study, write):
    write(
        [{"problem": "p", "steps": ["1 + 1 = 2", "So 3."], "label": n} for n in (1, -1)],
        "study/b.jsonl",
    )
    study.set("runs.b", {"file": "b.jsonl", "model": "model", "shards": 1})
    assert study.jobs("snakemake", "all_traces") == Counter(score=1, traces=1)
    write(records(simulate(3, 0)), "study/b.jsonl")
    assert study.planned() == AFTER_DECODE + Counter(score=1)


@pytest.mark.parametrize("change", ["weights", "revision", "prompt", "code"])
def test_what_the_model_sees_or_is(study, change):
    if change == "weights":
        save_tiny(study.folder / "model", "llama", seed=1)
    elif change == "code":
        append(study.own_package() / "_models/template.py", "CHANGED = 1\n")
    else:
        study.set("runs.a.model.revision" if change == "revision" else "runs.a.prompt.system", "x")
    assert study.planned() == BOTH_SHARDS + Counter(["chains"] if change == "prompt" else [])
    assert "stale: reports/report.html" in study.run("slipfinder", "verify", status=1)


def test_a_users_task(study):
    (study.folder / "mine.py").write_text(OWN_TASK)
    study.set("runs.a.task", "mine:Mine")
    study.set("runs.a.chains_per_depth", 1)
    study.run("snakemake", "all_decode")
    append(study.folder / "mine.py", "    line = 'Next: '\n")
    assert "kept 0 shards" in study.run("slipfinder", "keep")
    assert study.planned() == AFTER_DECODE + Counter(decode=1)


def test_keeping_logits_after_a_code_change(study):
    package = study.own_package()
    for module in ("_models/template.py", "_tasks/totals.py"):
        append(package / module, "CHANGED = 1\n")
    assert "kept 2 shards" in study.run("slipfinder", "keep", "--reason", "only a constant")
    assert study.jobs("snakemake", "all_traces") == Counter(traces=1)
    assert "only a constant" in study.run("slipfinder", "lineage", "results/traces/a.parquet")


def test_an_altered_shard_is_named_and_brought_back_or_recomputed(study):
    shard = study.shards()[0]
    time.sleep(2)  # so that planning remembers the sound checksum
    assert not study.planned()
    sound, stat = shard.read_bytes(), shard.stat()
    shard.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    os.utime(shard, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert f"altered: results/logits/{shard.name}" in study.run("slipfinder", "verify", status=1)
    assert study.computed() == 0  # it has a second copy
    assert shard.read_bytes() == sound
    shutil.rmtree(study.folder / ".slipfinder")
    shard.write_bytes(sound[:-1])
    assert study.jobs("snakemake", "all_decode") == Counter(decode=1)
    assert shard.read_bytes() == sound


def test_a_shard_with_other_bytes_invalidates_what_used_it(study):
    study.shards()[0].unlink()
    shutil.rmtree(study.folder / ".slipfinder")
    study.set("compute.batch_size", 1)  # the same key, but other rounding
    assert study.jobs("snakemake", "all_decode") == Counter(decode=1)
    assert study.planned() == AFTER_DECODE


def test_lost_chains_come_back_without_a_decode(study):
    for lost in ("results/chains", ".slipfinder"):
        shutil.rmtree(study.folder / lost)
    assert study.computed() == 0
    study.run("slipfinder", "verify")


def test_forcing_a_stage(study):
    before = [shard.stat().st_ino for shard in study.shards()]
    assert study.jobs("snakemake", "all_decode", "--forcerun", "decode") == Counter(decode=1)
    assert not set(before) & {shard.stat().st_ino for shard in study.shards()}


def test_a_second_pipeline_and_then_sigkill(study):
    study.set("runs.a.seed", 1)
    study.set("runs.a.chains_per_depth", 12)
    with study.start("snakemake") as first:
        while len(study.shards()) < 3:
            assert first.poll() is None
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGSTOP)
        assert "cannot be locked" in study.run("snakemake", status=1)
        os.killpg(first.pid, signal.SIGKILL)
    assert "--unlock" in study.run("snakemake", status=1)
    study.run("snakemake", "--unlock")
    study.run("snakemake")
    study.run("slipfinder", "verify")


def test_a_write_that_runs_out_of_room_leaves_nothing(study):
    job = "a", json.loads(study.read("results/traces/a.lineage.json"))["key"]
    before = (study.folder / "results/traces/a.parquet").read_bytes()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    options = {"cwd": study.folder, "env": study.env, "capture_output": True, "text": True}
    done = subprocess.run(["slipfinder", "_job", "traces", *job], preexec_fn=limit, **options)
    assert "a.parquet: cannot write" in done.stderr
    assert [path.read_bytes() for path in (study.folder / "results/traces").iterdir()] == [before]
    assert study.planned() == AFTER_DECODE


def test_a_prompt_past_the_context_leaves_no_output(study):
    before = study.shards()
    study.set("runs.a.prompt.examples", 50)
    assert "past the model's context of 512" in study.run("snakemake", status=1)
    assert study.shards() == before
