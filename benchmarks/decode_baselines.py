"""Other ways to read the same distributions.

Each gets, per chain, the token sequences that the engine read. So none pays for tokenizing or for
choosing values, and each computes only the logits that it reads. Each returns its token count.
"""

import json
import urllib.request
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import torch


@torch.inference_mode()
def reread(model, chains, batch=64):
    """The whole prefix again for every read. Batches have one length, so nothing is padded."""
    by_length = defaultdict(list)
    for chain in chains:
        for tokens in chain:
            by_length[len(tokens)].append(tokens)
    for sequences in by_length.values():
        for ids in torch.tensor(sequences, device=model.device).split(batch):
            model(ids, use_cache=False, logits_to_keep=1).logits.argmax(-1).tolist()
    return sum(length * len(sequences) for length, sequences in by_length.items())


@torch.inference_mode()
def kv_cache(model, chains, batch):
    """A cache per chain. Chains that are read at the same places share a batch, unpadded."""
    by_shape = defaultdict(list)
    for chain in chains:
        by_shape[tuple(map(len, chain))].append(chain[-1])
    for stops, sequences in by_shape.items():
        for ids in torch.tensor(sequences, device=model.device).split(batch):
            cache = None
            for start, stop in zip((0, *stops), stops, strict=False):
                output = model(ids[:, start:stop], cache=cache, logits_to_keep=1)
                output.logits.argmax(-1).tolist()
                cache = output.cache
    return sum(len(chain[-1]) for chain in chains)


def completion(url, body):
    data = json.dumps(body | {"cache_prompt": True}).encode()
    with urllib.request.urlopen(f"{url}/completion", data, timeout=300) as response:
        return json.load(response)


def llama_cpp(url, chains, slots):
    """Each slot takes a stretch of the sorted chains, which is the best case for its cache."""

    def work(slot):
        computed = 0
        for chain in ordered[slot * len(ordered) // slots : (slot + 1) * len(ordered) // slots]:
            for tokens in chain:
                body = {"prompt": tokens, "id_slot": slot, "n_predict": 1, "n_probs": 10}
                computed += completion(url, body | {"temperature": 0})["timings"]["prompt_n"]
        return computed

    ordered = sorted(chains)
    with ThreadPoolExecutor(slots) as pool:
        return sum(pool.map(work, range(slots)))
