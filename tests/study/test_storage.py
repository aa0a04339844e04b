import math
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.responses import chat
from support.tiny import load_local

from slipfinder._study.chains.logits import read_logits, write_logits
from slipfinder._study.store.tables import read_traces, write_traces
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.grading.traces import read_labelled
from slipfinder._trace.signals.steps import value_signals
from slipfinder._trace.trace import Step
from slipfinder._trace.values import Choice, Distribution, Options, confidence_of


def choice(chances, can_end, taken, unseen=0.0):
    logits = np.log(np.array(list(chances.values()), np.float32))
    reading = Distribution(tuple(chances), logits, (), logits[:0], 0.0, 0.0, 1, unseen)
    return Choice(Options(reading, can_end), taken)


def test_signals_of_a_value_worked_by_hand():
    # "4" at 0.6 of the 0.8 allowed; then the value ends, since only 0.1 would go on.
    choices = choice({"4": 0.6, "5": 0.2}, False, 0), choice({"7": 0.1}, True, 1)
    step = value_signals(Step("4", confidence_of(choices), choices=choices))
    entropy = -sum(p * math.log(p) for p in (0.75, 0.25, 0.9, 0.1))
    assert (step.confidence, step.allowed_mass) == pytest.approx((0.75 * 0.9, 0.8))
    expected = {"margin": 0.5, "probability": 0.6 * 0.9, "entropy": math.exp(-entropy)}
    assert step.signals == pytest.approx(expected)
    assert step.weakest.alternatives == (("5", pytest.approx(0.25)),)


def test_a_value_that_a_server_left_out_is_unknown_and_not_zero():
    assert confidence_of([choice({"4": 0.6}, False, 0, unseen=0.2)]) == pytest.approx(0.75)


def test_a_shard_holds_the_distributions(tiny_folder, tmp_path):
    task = make_task({"name": "totals"})
    local = load_local(str(tiny_folder), dtype="float32", stored={"all_logits": True, "top_k": 3})
    chains = Decoder(local, make_scaffold(task)).decode([draw(task, 0, d, 0) for d in (1, 3)])
    write_logits(tmp_path / "shard", chains)
    again = read_logits(tmp_path / "shard")
    assert [[value_signals(replace(s, text="")) for s in c] for c in again] == [
        [value_signals(replace(s, text="")) for s in c] for c in chains
    ]
    stored = load_file(tmp_path / "shard")
    weights = np.exp(stored["all_logits"].astype(float))
    chances = weights / weights.sum(1, keepdims=True)
    assert stored["normalizer"] == pytest.approx(np.log(weights.sum(1)), abs=1e-5)
    assert stored["entropy"] == pytest.approx(-(chances * np.log(chances)).sum(1), abs=1e-4)
    assert stored["top_logits"] == pytest.approx(-np.sort(-stored["all_logits"])[:, :3].ravel())


def test_the_traces_table_holds_whole_traces(tmp_path, write):
    cut = chat() | {"first_error": 2, "problem": "p"}
    cut["choices"][0]["finish_reason"] = "length"
    traces = read_labelled(write([cut, cut, {"confidences": [0.5], "first_error": None}]))
    assert (bool(traces[0].doubts), bool(traces[0].steps[0].tokens)) == (True, True)
    write_traces(tmp_path / "traces", traces)
    assert read_traces(tmp_path / "traces") == traces
