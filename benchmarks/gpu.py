"""The engine on a GPU, with random weights, beside `generate`, vLLM and the card's own limits.

python benchmarks/gpu.py [--kernels triton] [--tiny]

It downloads nothing. With --tiny it runs on a CPU too, where its figures mean nothing.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec

import decode_workload as work
import torch
import transformers as hf

from slipfinder._models.base import Generate, Prompt
from slipfinder._models.local.choose import choose_device, choose_dtype
from slipfinder._models.local.model import LocalModel
from slipfinder._models.settings import Compute
from slipfinder._tasks.decoder import Decoder

DEVICE = choose_device("auto")
QWEN3 = {"intermediate_size": 9728, "num_hidden_layers": 36, "num_attention_heads": 32}
QWEN3 |= {"num_key_value_heads": 8, "head_dim": 128, "vocab_size": 151936}
SHAPES = {
    "Qwen3.5-4B": (hf.Qwen3_5TextConfig, {"intermediate_size": 9216}),
    "Qwen3-4B": (hf.Qwen3Config, QWEN3),
}
TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 4, "vocab_size": 1024}
TINY |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32}
TINY |= {"linear_key_head_dim": 16, "linear_value_head_dim": 16}
VLLM = """
import json, sys, time, vllm
folder, tokens, batches = json.load(sys.stdin)
llm = vllm.LLM(folder)
options = vllm.SamplingParams(temperature=0.7, max_tokens=tokens, ignore_eos=True, logprobs=5)
seconds = []
for prompts in [batches[0], *batches]:
    start = time.perf_counter()
    llm.generate(prompts, options)
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds[1:]))
"""


def timed(function, *arguments):
    """The second of two runs, so that compiling is left out."""
    for _ in range(2):
        start = time.perf_counter()
        function(*arguments)
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
    return time.perf_counter() - start


def limits(size, dtype):
    square = torch.randn(size, size, device=DEVICE, dtype=dtype)
    block = square.repeat(16, 1)
    return {
        "bytes_per_second": 2 * block.nbytes / timed(block.clone),
        "flops": 2 * size**3 / timed(torch.mm, square, square),
    }


def by_generate(model, tokenizer, prompts, tokens):
    ids = torch.tensor(tokenizer(prompts).input_ids, device=DEVICE)
    options = {"do_sample": True, "temperature": 0.7, "top_k": 0, "max_new_tokens": tokens}
    return timed(lambda: model.generate(ids, attention_mask=torch.ones_like(ids), **options))


def by_vllm(model, tokenizer, batches, tokens):
    """It runs in a process of its own, which gives the card back. None where it does not run."""
    if not find_spec("vllm") or DEVICE.type != "cuda":
        return [None] * len(batches)
    with tempfile.TemporaryDirectory() as folder:
        model.cpu().save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        torch.cuda.empty_cache()
        given = json.dumps([folder, tokens, batches])
        done = subprocess.run(
            [sys.executable, "-c", VLLM], input=given, stdout=subprocess.PIPE, text=True
        )
        model.to(DEVICE)
    return [None] * len(batches) if done.returncode else json.loads(done.stdout.splitlines()[-1])


def measure(model, options, bandwidth):
    tokenizer, (counts, tokens) = (
        work.own_tokenizer(),
        ((1, 3), 4) if options.tiny else ((1, 16, 64, 256), 256),
    )
    batches = [
        [f"{n:03} The digits stand in this cyclic order:" for n in range(count)] for count in counts
    ]
    plain = [by_generate(model, tokenizer, prompts, tokens) for prompts in batches]
    served = by_vllm(model, tokenizer, batches, tokens)
    local = LocalModel(model, tokenizer, Compute(kernels=options.kernels))
    scaffold, problems = work.workload("cyclic", 4 if options.tiny else 600)

    def afresh(function, *arguments):
        local.engine.forget()
        function(*arguments)

    found = {
        "engine": local.engine.name,
        "chains_seconds": timed(afresh, Decoder(local, scaffold).decode, problems),
    }
    for prompts, theirs, vllm in zip(batches, plain, served, strict=True):
        requests = [
            Generate(Prompt.plain(text), tokens, 0.7, seed) for seed, text in enumerate(prompts)
        ]
        seconds = timed(afresh, local.generate, requests)
        # A pass reads the weights and the keys, and both reads and writes the states.
        own = 2 * local.engine.state_bytes + tokens / 2 * local.engine.slot_bytes
        least = tokens * (model.get_memory_footprint() + len(prompts) * own) / bandwidth
        found[f"writing_{len(prompts)}"] = {
            "seconds": seconds,
            "share_of_the_bandwidth_limit": least / seconds,
            "speedup_vs_generate": theirs / seconds,
            "speedup_vs_vllm": vllm and vllm / seconds,
        }
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", default="torch")
    parser.add_argument("--tiny", action="store_true")
    options, dtype = parser.parse_args(), choose_dtype("auto", DEVICE)
    found = {"device": torch.cuda.get_device_name() if DEVICE.type == "cuda" else "cpu"}
    found |= limits(128 if options.tiny else 8192, dtype)
    for name, (config, shape) in SHAPES.items():
        shape = {
            "hidden_size": 2560,
            "tie_word_embeddings": True,
            **shape,
            **(TINY if options.tiny else {}),
        }
        torch.manual_seed(0)
        with DEVICE:
            model = hf.AutoModelForCausalLM.from_config(config(**shape), dtype=dtype).eval()
        found[name] = measure(model, options, found["bytes_per_second"])
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
