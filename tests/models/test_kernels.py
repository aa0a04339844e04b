"""Both sets of kernels on both families, with forks, unequal prompts, eviction and padding."""

import json
import os
import subprocess
import sys
from array import array
from pathlib import Path

import pytest
import torch
from support.forks import exercise
from support.tiny import load_local

from slipfinder._errors import SlipfinderError
from slipfinder._models.local.layout import Nodes
from slipfinder._models.local.logits import sample
from slipfinder._models.local.sparse import SparseAttention, is_sparse


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("architecture", ["qwen3", "qwen3.5"])
def test_the_torch_kernels_agree_with_plain_passes(architecture, seed):
    exercise(architecture, "torch", seed)


@pytest.mark.slow
@pytest.mark.parametrize("words", [["interpret", "qwen3", "qwen3.5", "half-sliding"], ["compile"]])
def test_the_triton_kernels_agree_under_the_interpreter_and_compile(words, tmp_path):
    env = os.environ | {
        "TRITON_INTERPRET": str(int(words[0] == "interpret")),
        "TRITON_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "support.forks", *words]
    subprocess.run(command, cwd=Path(__file__).parents[1], env=env, check=True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="they would work")
@pytest.mark.slow
def test_kernels_that_were_asked_for_and_cannot_run_are_refused(tiny_folder):
    with pytest.raises(SlipfinderError, match=r"set compute\.kernels to torch"):
        load_local(tiny_folder, kernels="triton")


def test_top_p_keeps_the_fewest_tokens_that_hold_it():
    logits, draws = (
        torch.tensor([[0.15, 0.5, 0.05, 0.3]] * 100).log(),
        [(n + 0.5) / 100 for n in range(100)],
    )
    for top_p, counts in ((0.7, [0, 62, 0, 38]), (1, [15, 50, 5, 30])):
        drawn = sample(logits, [1] * 100, draws, [top_p] * 100)
        assert drawn.bincount(minlength=4).tolist() == pytest.approx(counts, abs=1)


@pytest.mark.slow
def test_the_gpu_benchmark_runs_at_a_tiny_size():
    script = Path(__file__).parents[2] / "benchmarks/gpu.py"
    found = json.loads(subprocess.check_output([sys.executable, script, "--tiny"]))
    assert {found[name]["engine"] for name in ("Qwen3.5-4B", "Qwen3-4B")} == {"slots"}


@pytest.mark.parametrize("window", [None, 3])
def test_sparse_attention_is_a_softmax_along_each_path(window):
    torch.manual_seed(0)
    paths = [[7, 2, 9, 0, 4], [7, 2, 5], [8]]
    nodes = Nodes.of([array("i", path) for path in paths], [0, 1, 2], [4, 2, 0], "cpu")
    query, (keys, values) = torch.randn(3, 4, 8), torch.randn(2, 2, 10, 8)
    keys[:, 1] = values[:, 1] = torch.nan  # a slot that was never written
    found = SparseAttention(nodes, 4, (2, 10), window)(query, keys, values, 0.5)
    assert is_sparse(nodes)
    for node, path in enumerate(paths):
        seen = path[-window:] if window else path
        for head in range(4):
            weights = (0.5 * keys[head // 2, seen] @ query[node, head]).softmax(-1)
            torch.testing.assert_close(found[node, head], weights @ values[head // 2, seen])
