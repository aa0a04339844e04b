"""Rounding never costs the fast engine, and a wrong engine is caught in any precision."""

import pytest
import torch
from support.tiny import SMOL, load_local, save_tiny

from slipfinder._models.local import choose
from slipfinder._models.local.layout import Blocks

PRECISIONS = ["float32", "bfloat16", "float16"]


@pytest.mark.parametrize("dtype", PRECISIONS[1:])
@pytest.mark.parametrize(("architecture", "engine"), [("qwen3", "slots"), ("qwen3.5", "slots")])
def test_rounding_does_not_cost_the_fast_engine(tmp_path, architecture, engine, dtype):
    assert load_local(save_tiny(tmp_path, architecture), dtype=dtype).engine.name == engine


def test_nor_on_a_model_that_magnifies_rounding(tiny_folder):
    local = load_local(tiny_folder, dtype="bfloat16")
    local.model.set_attn_implementation("sdpa")
    with torch.no_grad():
        for name, weight in local.model.named_parameters():
            weight *= 5 if name.endswith(("q_proj.weight", "k_proj.weight")) else 1
    assert choose.choose_engine(local.model, local.tokenizer, 2**20).name == "slots"


def test_nor_on_a_real_model():
    assert load_local(**SMOL | {"dtype": "bfloat16"}).engine.name == "slots"


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_an_engine_whose_branches_see_each_other_is_caught(tiny_folder, monkeypatch, dtype):
    mask = Blocks.mask
    monkeypatch.setattr(Blocks, "mask", lambda *given: torch.zeros_like(mask(*given)))
    assert load_local(tiny_folder, dtype=dtype).engine.name == "reread"


@pytest.mark.parametrize("dtype", PRECISIONS[:2])
def test_so_is_one_that_forgets_the_start_on_a_real_model(monkeypatch, dtype):
    mask = Blocks.mask
    monkeypatch.setattr(Blocks, "mask", lambda tree, _, dtype: mask(tree, 5, dtype))
    assert load_local(**SMOL | {"dtype": dtype}).engine.name == "reread"
