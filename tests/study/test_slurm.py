"""The smoke preset through a real one-node Slurm. Its GPUs are fake, so jobs run on the CPU."""

import json
import os
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from support import llama
from support.study import Study
from support.tiny import SMOL, folder_of

from slipfinder._study.tools.folder import make_study

SANDBOX = str(Path(__file__).parents[1] / "support" / "slurm-sandbox.sh")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() != 0 or not shutil.which("slurmctld"), reason="needs root and Slurm"
    ),
]


@pytest.fixture
def cluster(tmp_path):
    make_study(tmp_path / "my study", "smoke")
    study = Study(tmp_path / "my study")
    with (study.folder / "slurm/config.yaml").open(
        "a"
    ) as profile:  # impatient, for the test's sake
        profile.write(
            "slurm-init-seconds-before-status-checks: 2\nseconds-between-status-checks: 2\n"
        )
    with tempfile.TemporaryDirectory() as state:  # short, since it holds a socket
        study.env["SLURM_SANDBOX"] = state
        core = min(os.sched_getaffinity(0))  # one, since other tests run beside it
        study.run("sh", "-c", f'taskset -c {core} "$0" up >/dev/null 2>&1', SANDBOX)
        try:
            yield study
        finally:
            study.run(SANDBOX, "down")


def test_gpu_requests_a_scancel_and_equal_results(cluster, tmp_path):
    make_study(tmp_path / "local", "smoke")
    local = Study(tmp_path / "local")
    shutil.rmtree(local.folder / ".git")  # which spares DVC's record
    local.run("snakemake", "all_repair")

    slurm = lambda *command: cluster.run(SANDBOX, "exec", *command)  # noqa: E731
    with (
        open(tmp_path / "log", "w") as log,
        cluster.start(
            SANDBOX, "exec", "sh", "-c", f"snakemake --profile slurm >'{log.name}' 2>&1"
        ) as pipeline,
    ):
        while not (running := slurm("squeue", "-h", "-t", "running", "-o", "%i").split()):
            assert pipeline.poll() is None, Path(log.name).read_text()
            time.sleep(0.3)
        slurm("scancel", running[0])
    assert pipeline.returncode == 0, Path(log.name).read_text()

    jobs = slurm("scontrol", "--oneliner", "show", "jobs").splitlines()
    assert len(jobs) == 3  # one decodes both shards, one repairs them, and one is the retry
    assert all(re.search(r"TresPerJob=gres[:/]gpu:1", job) for job in jobs)
    assert all("CPUs/Task=4" in job for job in jobs)  # more than the profile's cores
    (retry,) = [job for job in jobs if "TimeLimit=00:20:00" in job]
    assert "MinMemoryNode=8G" in retry
    for record in cluster.folder.glob("results/logits/*.json"):
        assert json.loads(record.read_text())["ran"]["slurm_job_id"]
    ours = json.loads(cluster.read("reports/metrics.json"))["smoke"]
    theirs = json.loads(local.read("results/localization/smoke.json"))
    theirs |= json.loads(local.read("results/repair/smoke.json"))["metrics"]
    assert ours["position_mean"] == pytest.approx(theirs["position_mean"], abs=1e-4)
    assert ours["localization"]["all"]["first"] == theirs["localization"]["all"]["first"]
    assert ours["repair"] == theirs["repair"]

    cluster.set("runs.smoke.chains_per_depth", 26)
    cluster.set("runs.smoke.depths", [4])
    cluster.set("compute.device", "cpu")
    cluster.env["SNAKEMAKE_PROFILE"] = "slurm"
    assert slurm("dvc", "repro", "decode").count("has been submitted with SLURM jobid") == 1
    assert "TresPerJob" not in slurm("scontrol", "--oneliner", "show", "jobs").splitlines()[-1]


def test_a_job_that_only_calls_a_server_is_not_submitted(cluster):
    # Nothing listens in the sandbox, so each job fails at once, wherever it runs.
    cluster.set("runs.smoke.model", {"name": "m", "url": "http://localhost:8000/v1"})
    cluster.set("runs.smoke.depths", [4])
    command = SANDBOX, "exec", "snakemake", "--profile", "slurm", "--retries", "0", "all_decode"
    here = cluster.run(*command, status=1)
    assert "no connection" in here
    assert "SLURM jobid" not in here
    cluster.set("compute.submit_served", True)
    assert "has been submitted with SLURM jobid" in cluster.run(*command, status=1)


@pytest.mark.skipif(not llama.find_server(), reason="needs llama-server")
def test_a_job_starts_a_real_server_which_a_scancel_stops(cluster, tmp_path):
    gguf = str(llama.to_gguf(folder_of(SMOL), tmp_path / "model.gguf"))
    flags = "--offline", "--host", "127.0.0.1", "--port", "{port}", "-t", "1", "-c", "2048"
    serve = shlex.join([llama.find_server(), "-m", gguf, *flags])
    cluster.set("runs.smoke.model", {"name": "m", "serve": serve})
    cluster.set("runs.smoke.depths", [2, 3])
    cluster.set("runs.smoke.chains_per_depth", 1)
    cluster.set("compute.gpus", 2)

    def servers():
        found = psutil.process_iter(["cmdline"])
        start = [llama.find_server(), "-m", gguf]
        return {each.pid for each in found if (each.info["cmdline"] or [])[:3] == start}

    slurm = lambda *command: cluster.run(SANDBOX, "exec", *command)  # noqa: E731
    line = f"snakemake --profile slurm all_decode >'{tmp_path}/log' 2>&1"
    with cluster.start(SANDBOX, "exec", "sh", "-c", line) as pipeline:
        while not servers():
            assert pipeline.poll() is None, (tmp_path / "log").read_text()
            time.sleep(0.1)
        slurm("scancel", *slurm("squeue", "-h", "-o", "%i").split())
    assert pipeline.returncode == 0, (tmp_path / "log").read_text()
    assert not servers()

    cancelled, retry = slurm("scontrol", "--oneliner", "show", "jobs").splitlines()
    assert "JobState=CANCELLED" in cancelled
    assert re.search(r"TresPerJob=gres[:/]gpu:2", retry)
    first, second = (
        json.loads(path.read_text())["ran"] for path in cluster.folder.glob("results/logits/*.json")
    )
    assert first["url"] == second["url"]
    assert re.match(r"b\d+", first["server"]["version"])
    assert "listening" in cluster.read(first["server"]["log"])
