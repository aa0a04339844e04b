import math

import numpy as np
import pytest
from safetensors.numpy import load_file

from slipfinder._decoding.chain import Choice, DecodedStep, Options
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.signals import to_step
from slipfinder._decoding.storage import read_logits, write_logits
from slipfinder._models.base import Reading
from slipfinder._models.local import load_local
from slipfinder._tasks.build import draw, make_scaffold, make_task


def choice(chances, can_end, taken, unseen=0.0):
    logits = np.log(np.array(list(chances.values()), np.float32))
    reading = Reading(tuple(chances), logits, (), logits[:0], 0.0, 0.0, 1, unseen)
    return Choice(Options(reading, can_end), taken)


def test_signals_of_a_value_worked_by_hand():
    # "4" at 0.6 of the 0.8 allowed; then the value ends, since only 0.1 would go on.
    choices = choice({"4": 0.6, "5": 0.2}, False, 0), choice({"7": 0.1}, True, 1)
    step = to_step("4", DecodedStep("4", choices))
    entropy = -sum(p * math.log(p) for p in (0.75, 0.25, 0.9, 0.1))
    assert (step.confidence, step.allowed_mass) == pytest.approx((0.75 * 0.9, 0.8))
    expected = {"margin": 0.5, "probability": 0.6 * 0.9, "entropy": math.exp(-entropy)}
    assert step.signals == pytest.approx(expected)
    assert step.weakest.alternatives == (("5", pytest.approx(0.25)),)


def test_a_value_that_a_server_left_out_is_unknown_and_not_zero():
    step = DecodedStep("4", (choice({"4": 0.6}, False, 0, unseen=0.2),))
    assert step.confidence == pytest.approx(0.75)


def test_a_shard_holds_the_distributions(tiny_folder, tmp_path):
    task = make_task({"name": "totals"})
    local = load_local(str(tiny_folder), dtype="float32", all_logits=True, top_k=3)
    chains = Decoder(local, make_scaffold(task)).decode([draw(task, 0, d, 0) for d in (1, 3)])
    write_logits(tmp_path / "shard", chains)
    again = read_logits(tmp_path / "shard")
    assert [[to_step("", s) for s in c] for c in again] == [
        [to_step("", s) for s in c] for c in chains
    ]
    stored = load_file(tmp_path / "shard")
    weights = np.exp(stored["all_logits"].astype(float))
    chances = weights / weights.sum(1, keepdims=True)
    assert stored["normalizer"] == pytest.approx(np.log(weights.sum(1)), abs=1e-5)
    assert stored["entropy"] == pytest.approx(-(chances * np.log(chances)).sum(1), abs=1e-4)
    assert stored["top_logits"] == pytest.approx(-np.sort(-stored["all_logits"])[:, :3].ravel())
