"""The engine beside llama.cpp and transformers' continuous batching, at one precision and threads.

LLAMA_SERVER=build/bin/llama-server python benchmarks/peers.py [--peers llama-server transformers]

Build llama.cpp for this CPU, with `cmake -B build -DGGML_NATIVE=ON`: a generic build is several
times slower. Each peer is handed its tokens, and gets the best of its settings. decode.py has more
baselines.
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import zip_longest
from pathlib import Path
from random import Random

import decode_baselines as baselines
import decode_workload as work
import torch
import transformers
from decode import llama, timed

from slipfinder._models.base import Generate, Prompt
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.stories.task import Stories

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
TOKENS = 100


def batched(model, rounds, tokens, page):
    """Each round's prompts go in together. Whole pages of equal tokens are shared."""
    greedy = transformers.GenerationConfig(do_sample=False, max_new_tokens=tokens, eos_token_id=-1)
    cache = transformers.ContinuousBatchingConfig(
        page_size=page, num_blocks=16_384 // page, max_batch_tokens=512
    )
    with model.continuous_batching_context_manager(greedy, continuous_batching_config=cache) as run:

        def answer():
            for prompts in rounds:
                run.add_requests(list(map(list, prompts)), max_new_tokens=tokens)
                errors = [run.get_result(timeout=600).error for _ in prompts]
                assert not any(errors), errors

        return timed(answer)[0]


def written(url, prompts, slots):
    body = {"n_predict": TOKENS, "n_probs": 6, "temperature": 0, "ignore_eos": True}
    with ThreadPoolExecutor(slots) as pool:
        list(pool.map(lambda prompt: baselines.completion(url, body | {"prompt": prompt}), prompts))


def served(gguf, client, load, slots, flash):
    """From an empty cache, with loading left out."""
    flags = "-np", slots, "-c", 512 * slots, "-fa", flash, "--no-kv-unified", "--cache-ram", 0
    with llama.serve(gguf, *flags, "-t", torch.get_num_threads()) as url:
        return timed(client, url, load, slots)[0]


def speedups(ours, theirs, settings, rounds):
    """The two take turns, so that a busy moment of the machine falls on both."""
    tried = {setting: theirs(*setting) for setting in settings}
    print(tried, file=sys.stderr)
    best = min(tried, key=tried.get)
    pairs = [(theirs(*best), ours()) for _ in range(rounds)]
    each = [round(peer / engine, 2) for peer, engine in pairs]
    return {"speedup": statistics.median(each), "each": each, "setting": best, "seconds": pairs}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chains", type=int, default=16)
    parser.add_argument("--solutions", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dtype", choices=("float32", "bfloat16"), default="float32")
    peers = "llama-server", "transformers"
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers[:1])
    options = parser.parse_args()
    local, folder = work.load(MODEL, options.dtype), work.checkpoint(MODEL)
    local.model.generation_config.eos_token_id, local.tokenizer.eos_token = -1, None  # equal work
    stories = (Stories().draw(Random(n), 6) for n in range(options.solutions))
    asked = [Prompt.asking(story["question"]) for story in stories]
    prompts = local.encode([local.render(prompt) for prompt in asked])
    scaffold, problems = work.workload("totals", options.chains, (4,))
    decoder = Decoder(local, scaffold)
    reads = work.sequences_read(decoder, problems, decoder.decode(problems))

    def afresh(function, requests):
        local.restart()
        return timed(function, requests)[0]

    def generate():
        return afresh(local.generate, [Generate(prompt, TOKENS) for prompt in asked])

    def decode():
        return afresh(decoder.decode, problems)

    found = {"prompt_tokens": statistics.mean(map(len, prompts))}
    if "llama-server" in options.peers:
        # Slots, and flash attention. One cache for all the slots is much slower, so is not tried.
        settings = {
            "generate": [(options.solutions, "on"), (options.solutions, "off")],
            "decode": [(1, "off"), (4, "on"), (4, "off"), (16, "off")],
        }
        loads = (generate, written, prompts), (decode, baselines.llama_cpp, reads)
        with tempfile.TemporaryDirectory() as scratch:
            gguf = llama.to_gguf(folder, Path(scratch, "m.gguf"), local.model.dtype)
            for ours, client, load in loads:
                theirs, name = partial(served, gguf, client, load), ours.__name__
                found[f"{name}_vs_llama"] = speedups(ours, theirs, settings[name], options.rounds)
    if "transformers" in options.peers:
        plain = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=local.model.dtype)
        rounds = [[*filter(None, each)] for each in zip_longest(*reads)]
        for ours, load in ((generate, ([prompts], TOKENS)), (decode, (rounds, 1))):
            theirs, name = partial(batched, plain, *load), ours.__name__
            found[f"{name}_vs_transformers"] = speedups(ours, theirs, [(4,), (16,)], options.rounds)
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
