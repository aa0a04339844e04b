"""The share of the engine's decoding pass that goes to gathering keys, at 4,000 tokens.

python benchmarks/attention.py [--dtype bfloat16]

The model is one layer of SmolLM2-360M's shape, with random weights.
"""

import argparse
from random import Random

import torch
import transformers

from slipfinder._models.local.choose import keep_freed_memory
from slipfinder._models.local.engine import Place, Request
from slipfinder._models.local.packed import pack
from slipfinder._models.local.slots import SlotEngine

# Sequences, the tokens that they share, and those of each alone.
SHAPES = [(1, 0, 4000), (4, 0, 4000), (16, 0, 4000), (16, 3900, 100)]


def step(engine, requests):
    for request in requests:
        request.tokens.append(1)
    return [found.values.sum().item() for found in engine.logits(requests)]


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="float32")
    options, rng = parser.parse_args(), Random(0)
    sizes = {"hidden_size": 960, "intermediate_size": 2560, "vocab_size": 512}
    heads = {"num_attention_heads": 15, "num_key_value_heads": 5}
    config = transformers.LlamaConfig(**sizes, **heads, num_hidden_layers=1)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=options.dtype)
    pack(model)
    keep_freed_memory()
    for count, shared, own in SHAPES:
        engine, start = SlotEngine(model, 2**29, 512), rng.choices(range(512), k=shared)
        tokens = [start + rng.choices(range(512), k=own) for _ in range(count)]
        requests = [Request(each, 1, Place()) for each in tokens]
        step(engine, requests)
        with torch.profiler.profile() as profile:
            for _ in range(9):
                step(engine, requests)
        times = {each.key: each.self_cpu_time_total for each in profile.key_averages()}
        share = times["aten::index_select"] / sum(times.values())
        print(f"{count} sequences of {shared} shared and {own} own tokens: {share:.2f}")


if __name__ == "__main__":
    main()
