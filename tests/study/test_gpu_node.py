"""What a GPU node needs, tested without one."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import transformers
import yaml
from packaging.requirements import Requirement
from support.study import Study
from support.tiny import load_local, save_tiny

from slipfinder._models.base import Generate, Prompt
from slipfinder._models.local import memory
from slipfinder._study.running import gpus

ROOT = Path(__file__).parents[2]
HOLD_A_GPU = """
import os, sys
from slipfinder._study.running.gpus import own_gpus
with own_gpus(int(sys.argv[1])):
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""


def test_hub_kernels_load_only_when_asked_for(tiny_folder, monkeypatch):
    asked = []  # this function is where transformers fetches them, on CUDA
    monkeypatch.setattr(transformers.modeling_utils, "kernelize", lambda *_, **__: asked.append(1))
    assert load_local(str(tiny_folder)).describe()["kernels"] == asked == []
    assert "USE_HUB_KERNELS" not in os.environ
    load_local(str(tiny_folder), hub_kernels=True)
    assert asked


def test_a_models_config_cannot_ask_for_a_hub_kernel(tiny_folder, tmp_path, monkeypatch):
    fetched, folder = [], shutil.copytree(tiny_folder, tmp_path / "model")
    hub = transformers.integrations.hub_kernels
    monkeypatch.setattr(hub, "get_kernel_hub", lambda *name, **_: fetched.append(name))
    config = json.loads((folder / "config.json").read_text())
    config["attn_implementation"] = "kernels-community/flash-attn2"
    (folder / "config.json").write_text(json.dumps(config))
    assert load_local(str(folder)).engine.name == "slots"
    assert not fetched


@pytest.mark.parametrize(("count", "shares"), [("1", ["3", "5"]), ("2", ["3,5", "6,7"])])
def test_each_job_gets_gpus_of_its_own_and_a_killed_one_frees_them(tmp_path, count, shares):
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        env = os.environ | {"CUDA_VISIBLE_DEVICES": ",".join(shares)}
        command = [sys.executable, "-c", HOLD_A_GPU, count]
        return subprocess.Popen(command, cwd=tmp_path, env=env, **pipes)

    with start() as first, start() as second:
        held = [job.stdout.readline() for job in (first, second)]
        assert [len(line.split(",")) for line in held] == [int(count)] * 2
        assert sorted(re.findall(r"\d", "".join(held))) == ",".join(shares).split(",")
        with start() as third:
            second.kill()
            assert third.stdout.readline() == held[1]


@pytest.mark.parametrize(("device", "threads", "gpu"), [("cuda", "44", 1), ("cpu", "88", 0)])
def test_jobs_share_the_cores_by_gpu(tmp_path, tiny_folder, device, threads, gpu):
    study = Study.tiny(tmp_path / "study", tiny_folder)
    study.set("compute", {"device": device, "shards_per_job": 1})
    study.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    planned = study.run("snakemake", "-n", "--cores", "8", "all_decode")
    found = re.findall(r"(?:threads: (\d+)\n)?.*resources: .*gpu=(\d)", planned)
    assert sorted((own or "1", int(gpus)) for own, gpus in found) == [(n, gpu) for n in threads]


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5"])
def test_the_default_cache_allows_for_all_of_a_jobs_models(tmp_path, monkeypatch, architecture):
    folder, total, models = save_tiny(tmp_path, architecture), 2**24, []

    def free(device):
        pools = (getattr(model.engine, "pool", None) for model in models)
        return total - sum(each.nbytes for pool in pools if pool for each in pool.tensors.values())

    monkeypatch.setattr(memory, "free_on_gpu", free)
    monkeypatch.setattr(memory, "_SHARING", type(memory._SHARING)())
    for count in (1, 2, 3):
        models.append(load_local(folder))
        assert [model.engine.budget for model in models] == [total // 2 // count] * count
        texts = {model.generate([Generate(Prompt.asking("cat"), 3)])[0].text for model in models}
        assert len(texts) == 1
        assert free(None) >= total // 2


def test_the_conda_environments_have_the_bounds_of_pyproject():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {need.name: need.specifier for need in map(Requirement, declared)}
    in_conda = {"pytorch": "torch", "matplotlib-base": "matplotlib"}
    outside = {name for name in bounds if name.startswith(("dvc", "snakemake", "aiohttp"))}
    lacking = {"model": {"matplotlib"}, "analysis": {"torch", "transformers", "accelerate"}}
    lacking["analysis"] |= {"huggingface-hub", "openai"}
    for name, others in lacking.items():
        *listed, last = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"]
        listed += last["pip"] if isinstance(last, dict) else [last]
        needs = [Requirement(line) for line in listed if not line.startswith(("python=", "pip"))]
        found = {in_conda.get(need.name, need.name): need.specifier for need in needs}
        assert found == {key: bounds[key] for key in bounds.keys() - outside - others}


def test_gpus_are_named_by_their_place_on_the_bus(tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text(
        '#!/bin/sh\ncase "$1" in *index) printf "0\\n1\\n";; *) printf "GPU-a\\nGPU-b\\n";; esac'
    )
    program.chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gpus, "visible_gpus", gpus.visible_gpus.__wrapped__)
    with gpus.own_gpus(2):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "0,1"
        assert os.environ["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"
