"""What attention costs in a CPU's decoding pass, with random weights.

python benchmarks/attention.py

On four layers of Qwen3.5-4B's shape, it asks whether attention explains all that a longer context
adds. On SmolLM2-360M's shape, it sets the sparse product against gathering the keys.
"""

import statistics
import time
from collections import Counter
from random import Random
from unittest.mock import patch

import torch
import transformers as hf

from slipfinder._models.local import slots
from slipfinder._models.local.choose import keep_freed_memory
from slipfinder._models.local.engine import Place, Request
from slipfinder._models.local.packed import pack
from slipfinder._models.local.torch_kernels import TorchKernels

QWEN = hf.Qwen3_5TextConfig(
    hidden_size=2560, intermediate_size=9216, num_hidden_layers=4, vocab_size=512
)
SMOL = hf.LlamaConfig(
    hidden_size=960,
    intermediate_size=2560,
    num_hidden_layers=32,
    num_attention_heads=15,
    num_key_value_heads=5,
    vocab_size=512,
)
PASSES, SPENT = 15, Counter()


class Timed(TorchKernels):
    def attend(self, *arguments):
        start = time.perf_counter()
        found = super().attend(*arguments)
        SPENT["attention"] += time.perf_counter() - start
        return found


class Gathering(TorchKernels):
    attend = TorchKernels._gathered


def engine_for(config):
    model = hf.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()
    pack(model)
    return slots.SlotEngine(model, 2**31, 512)


def begun(engine, count, context):
    rng = Random(context)
    requests = [Request(rng.choices(range(512), k=context), 1, Place()) for _ in range(count)]
    list(engine.logits(requests))
    return requests


def one_pass(engine, requests, kernels):
    """The seconds of the next pass, and those of its attention if the kernels time that."""
    for request in requests:
        request.tokens.append(1)
    SPENT.clear()
    start = time.perf_counter()
    with patch.object(slots, "TorchKernels", kernels):
        list(engine.logits(requests))
    return time.perf_counter() - start, SPENT["attention"]


@torch.inference_mode()
def main():
    keep_freed_memory()
    engine = engine_for(QWEN)
    both = begun(engine, 4, 100), begun(engine, 4, 2000)
    turns = [[one_pass(engine, each, Timed) for each in both] for _ in range(PASSES)]
    whole = statistics.median(long[0] / short[0] for short, long in turns)
    rest = statistics.median((long[0] - long[1]) / (short[0] - short[1]) for short, long in turns)
    print(f"Qwen3.5, 2,000 tokens against 100: {whole:.2f}, and {rest:.2f} without attention")
    engine = engine_for(SMOL)
    for count in (16, 64):
        requests = begun(engine, count, 140)
        turns = [
            [one_pass(engine, requests, kernels)[0] for kernels in (Gathering, TorchKernels)]
            for _ in range(PASSES)
        ]
        speedup = statistics.median(gathered / sparse for gathered, sparse in turns)
        print(f"SmolLM2, {count} sequences: the sparse pass is {speedup:.2f} times as fast")


if __name__ == "__main__":
    main()
