"""A job that starts its model's server. test_slurm.py does it with a real one."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml
from support.dag import run_plan
from support.study import Study

import slipfinder
from slipfinder._errors import SlipfinderError
from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.running.bundles import Bundle
from slipfinder._study.running.runner import run_bundle
from slipfinder._study.tools.folder import make_study

SERVER = str(Path(__file__).parents[1] / "support" / "own_server.py")


def model(habit):
    return {"name": "m", "serve": shlex.join([sys.executable, SERVER, "{port}", habit, "."])}


def write_params(settings, **compute):
    run = {"model": settings, "task": "stories", "depths": [2], "chains_per_depth": 2}
    params = {"runs": {"a": run}, "decode": {"shard_size": 1}, "compute": compute}
    Path("params.yaml").write_text(yaml.safe_dump(params))


def run_jobs(jobs):
    run_bundle(Bundle(jobs))


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "a-secret-of-the-user")
    monkeypatch.setenv("no_proxy", "*")

    def shards(habit, **compute):
        write_params(model(habit), device="cpu", **compute)
        plan = Plan(load_params())
        run_jobs(plan.stage("chains"))
        return plan.stage("decode")

    return shards


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def all_stopped():
    pids = set(map(int, Path("pids").read_text().split()))
    return all(each.status() == "zombie" for each in psutil.process_iter() if each.pid in pids)


def test_one_server_does_all_the_shards_and_is_recorded(shards):
    run_jobs(jobs := shards("works"))
    assert len(Path("pids").read_text().splitlines()) == 1
    assert soon(all_stopped)
    first, second = (json.loads(job.record.read_text())["ran"]["server"] for job in jobs)
    assert (first, os.environ["no_proxy"]) == (second, "*")
    assert first["version"] == "9.1"
    assert shlex.split(first["command"]) == shlex.split(model("works")["serve"])
    assert "loading" in Path(first["log"]).read_text()
    assert "decode" not in run_plan(Plan(load_params()), "traces")  # the port is in no key


@pytest.mark.parametrize(
    ("habit", "said"),
    [
        ("fails", "status 1.*no room for the weights"),
        ("dies", "status 3.*a kernel failed"),
        ("slow", "not ready after 2 s.*loading"),
    ],
)
def test_a_server_that_fails_shows_its_last_lines(shards, habit, said):
    with pytest.raises(SlipfinderError, match=re.compile(said, re.DOTALL)) as raised:
        run_jobs(shards(habit, timeout=2 if habit == "slow" else 60))
    assert "a-secret" not in str(raised.value)
    assert soon(all_stopped)


def test_the_server_of_a_killed_job_stops(shards):
    command = [sys.executable, "-m", "slipfinder", "_job", "decode", Bundle(shards("hangs")).name]
    with subprocess.Popen(command, process_group=0) as process:
        was_running = soon(Path("asked").exists) and not all_stopped()
        os.killpg(process.pid, signal.SIGKILL)
    assert was_running
    assert soon(all_stopped)


def test_such_a_job_asks_for_its_gpus(tmp_path, monkeypatch):
    make_study(tmp_path, "smoke")
    monkeypatch.chdir(tmp_path)
    write_params(model("works"), device="cuda", gpus=2, shards_per_job=1)
    study = Study(tmp_path)
    study.env["CUDA_VISIBLE_DEVICES"] = "0,1,2,3"
    planned = study.run("snakemake", "-n", "--cores", "8", "all_decode")
    assert re.findall(r"threads: (\d+)\n.*resources: .*gpu=(\d)", planned) == [("4", "2")] * 2
    write_params(model("works"), device="cuda", gpus=4, shards_per_job=1)
    assert "cpus_per_task=6" in study.run("snakemake", "-n", "--cores", "4", "all_decode")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"serve": "vllm serve m"}, "needs {port}"),
        ({"serve": "vllm --port {port} --api-key=hunter2"}, "secrets in the environment"),
        ({"serve": "sh -c 'vllm {port} --admin-api-key hunter2'"}, "secrets in the environment"),
        ({"serve": "docker run --env=HF_TOKEN=hunter2 m {port}"}, "secrets in the environment"),
        ({"serve": "vllm {port}", "url": "http://localhost:1/v1"}, "either 'url'"),
    ],
)
def test_a_bad_command_is_refused(tmp_path, monkeypatch, settings, said):
    monkeypatch.chdir(tmp_path)
    write_params({"name": "m"} | settings)
    with pytest.raises(SlipfinderError, match=said) as raised:
        load_params()
    assert "hunter2" not in str(raised.value)


def test_a_command_may_name_the_variable_with_a_secret(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_params({"name": "m", "serve": "docker run -e HF_TOKEN m {port} --api-key-file key"})
    assert "HF_TOKEN" in load_params().runs["a"].model.serve


def test_outside_a_study_no_command_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SlipfinderError, match="only a study's jobs start a server"):
        slipfinder.locate({"problem": "?", "steps": ["1 + 1 = 2"]}, model=model("works"))
    assert not Path("pids").exists()


def test_a_job_with_several_gpus_gets_them_on_one_node(tmp_path, monkeypatch):
    make_study(tmp_path, "smoke")
    monkeypatch.chdir(tmp_path)
    write_params(model("works"), device="cuda", gpus=2)
    planned = Study(tmp_path).run("snakemake", "--dry-run")
    assert re.search(r"resources: .*gpu=2.*\bnodes=1", planned)
