"""Decode against its baselines, on the same prompts, model, precision and threads.

python benchmarks/decode.py [--json]
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import decode_baselines as baselines
import decode_workload as work
import torch
import yaml

from slipfinder._models.local.choose import choose_engine
from slipfinder._models.local.memory import cache_budget
from slipfinder._models.local.packed import PackedLinear
from slipfinder._study.tools.folder import make_study
from slipfinder._tasks.decoder import Decoder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import llama

PARTS = ("reread", "kv_cache", "llama_cpp", "totals", "pipeline", "scaling")


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def matmul_rate(model):
    """FLOP/s of a large product: the median of several, as for the engine."""
    size = 4096
    left, right = (torch.randn(size, size).to(model.device, model.dtype) for _ in range(2))
    product = lambda: torch.nn.functional.linear(left, right)[0, 0].item()  # noqa: E731
    return 2 * size**3 / statistics.median(timed(product)[0] for _ in range(7))


def useful_flops(model, prefixes, reads):
    """Matrix products for each distinct token and read, and attention over true ancestors."""
    config, head = model.config.get_text_config(), model.get_output_embeddings()
    layers = (m for m in model.modules() if isinstance(m, torch.nn.Linear | PackedLinear))
    linear = [layer for layer in layers if layer is not head]
    kinds = getattr(config, "layer_types", None) or ["full_attention"] * config.num_hidden_layers
    attention = 4 * config.num_attention_heads * config.head_dim * kinds.count("full_attention")
    body = 2 * sum(layer.weight.numel() for layer in linear)
    return body * len(prefixes) + attention * sum(prefixes) + 2 * head.weight.numel() * reads


def run_engine(local, scaffold, problems):
    """From an empty cache, with tokenizing and choosing included."""
    local.model.set_attn_implementation("sdpa")
    local.engine = None
    local.engine = choose_engine(local.model, local.tokenizer, cache_budget(local.model, None))
    return timed(Decoder(local, scaffold).decode, problems)


def compare(local, options, task, chains, depths):
    scaffold, problems = work.workload(task, chains, depths)
    runs = [(matmul_rate(local.model), *run_engine(local, scaffold, problems)) for _ in range(3)]
    peak, seconds = (statistics.median(run[index] for run in runs) for index in (0, 1))
    reads = work.sequences_read(Decoder(local, scaffold), problems, runs[-1][2])
    prefixes, computed = work.distinct_prefixes(reads), local.engine.computed
    flops = useful_flops(local.model, prefixes, len({tokens for c in reads for tokens in c}))
    result = {
        "chains": len(problems),
        "floor_tokens": len(prefixes),
        "engine": {"seconds": seconds, "tokens": computed},
        "tokens_over_floor": computed / len(prefixes),
        "matmul_gflops": peak / 1e9,
        "share_of_matmul_peak": flops / seconds / peak,
    }
    print(task, result, file=sys.stderr)
    local.model.set_attn_implementation("sdpa")
    for name, baseline in (("reread", reread), ("kv_cache", kv_cache), ("llama_cpp", llama_cpp)):
        result[name] = None if name in options.skip else baseline(local, options, reads)
        result[f"speedup_vs_{name}"] = result[name] and result[name]["seconds"] / seconds
        print(task, name, result[name], file=sys.stderr)
    return result


def reread(local, options, reads):
    seconds, tokens = timed(baselines.reread, local.model, reads)
    return {"seconds": seconds, "tokens": tokens}


def kv_cache(local, options, reads):
    trial, sizes = reads[:64], (16, 32, 64)
    batch = min(sizes, key=lambda size: timed(baselines.kv_cache, local.model, trial, size)[0])
    seconds, tokens = timed(baselines.kv_cache, local.model, reads, batch)
    return {"seconds": seconds, "tokens": tokens, "batch": batch}


def llama_cpp(local, options, reads):
    """Its weights' format is one of its settings: a build may be faster in float32."""
    if not llama.find_server() or "SmolLM2" not in options.model:
        return None

    def attempt(chains, dtype, slots, flash, micro_batch):
        flags = [
            "-np",
            slots,
            "-c",
            512 * slots,
            "-fa",
            flash,
            "-ub",
            micro_batch,
            "--cache-ram",
            0,
        ]
        with llama.serve(files[dtype], *flags, "-t", torch.get_num_threads()) as url:
            return timed(baselines.llama_cpp, url, chains, slots)

    with tempfile.TemporaryDirectory() as folder:
        source, dtypes = work.checkpoint(options.model), {local.model.dtype, torch.float32}
        files = {d: llama.to_gguf(source, Path(folder, f"{d}.gguf"), d) for d in dtypes}
        trial = sorted(reads)[:: max(1, len(reads) // 4)][:4]
        # From 32 tokens on, a micro-batch goes through BLAS, which can be the slower way.
        settings = [(d, *rest) for d in dtypes for rest in ((1, "on", 16), (4, "off", 16))]
        settings.append((torch.float32, 4, "off", 512))
        best = min(settings, key=lambda setting: attempt(trial, *setting)[0])
        # Its time is linear in the chains, so a stretch of neighbours can stand for them all.
        count = max(4, round(len(reads) * options.llama_share))
        stretch = sorted(reads)[(len(reads) - count) // 2 :][:count]
        scale = sum(map(len, reads)) / sum(map(len, stretch))
        seconds, tokens = (figure * scale for figure in attempt(stretch, *best))
    names = ("dtype", "slots", "flash_attention", "micro_batch")
    return {
        "seconds": seconds,
        "tokens": round(tokens),
        "chains_timed": count,
        **dict(zip(names, map(str, best), strict=True)),
    }


def pipeline(options, whole):
    """The same chains through Snakemake: four shards, in one job."""
    run = {"model": {"name": options.model, "dtype": options.dtype}, "task": "cyclic"}
    run |= {
        "prompt": work.PROMPTS["cyclic"],
        "seed": "study",
        "chains_per_depth": options.chains // 4,
    }
    with tempfile.TemporaryDirectory() as name:
        make_study(folder := Path(name), "smoke")
        params = {"runs": {"cyclic": run}, "compute": {"device": "cpu"}}
        (folder / "params.yaml").write_text(yaml.safe_dump(params))
        command = [sys.executable, "-m", "snakemake", "all_decode"]
        seconds, _ = timed(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
        )
        records = [json.loads(path.read_text()) for path in folder.glob("results/logits/*.json")]
    tokens = sum(record["ran"]["tokens_computed"] for record in records)
    result = {
        "seconds": seconds,
        "tokens": tokens,
        "tokens_over_floor": tokens / whole["floor_tokens"],
    }
    return result | {
        f"speedup_vs_{k}": whole[k]["seconds"] / seconds for k in PARTS[:3] if whole[k]
    }


def alone(options, chains):
    local = work.load(options.model, options.dtype)
    scaffold, problems = work.workload(options.scaling_task, chains)
    seconds, _ = timed(Decoder(local, scaffold).decode, problems)

    return seconds / chains, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def scaling(options):
    """Ten times the chains, each size in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        few, many = pool.map(alone, [options] * 2, [options.chains, 10 * options.chains])
    ratios = {"time_per_chain_ratio": many[0] / few[0], "peak_memory_ratio": many[1] / few[1]}
    return {"task": options.scaling_task, **ratios}


def show(result, indent=""):
    for key, value in result.items():
        if isinstance(value, dict):
            print(f"{indent}{key}")
            show(value, indent + "  ")
        else:
            print(f"{indent + key:28}{round(value, 2) if isinstance(value, float) else value}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--model", default=work.SMOL)
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--chains", type=int, default=600)
    parser.add_argument("--llama-share", type=float, default=1, help="of the chains, to time")
    parser.add_argument("--scaling-task", choices=work.PROMPTS, default="cyclic")
    parser.add_argument("--skip", nargs="*", choices=PARTS, default=[])
    options = parser.parse_args()
    # First, while this process is small: a child inherits its parent's peak memory.
    scaled = None if "scaling" in options.skip else scaling(options)
    local = work.load(options.model, options.dtype)
    result = {"model": options.model, "dtype": local.describe()["dtype"]}
    result |= {"device": local.describe()["device"], "threads": torch.get_num_threads()}
    result |= compare(local, options, "cyclic", options.chains, (4, 5, 6, 7))
    if "totals" not in options.skip:  # few and shallow, since rereading them takes minutes
        result["totals"] = compare(local, options, "totals", min(options.chains, 32), (4,))
    if "pipeline" not in options.skip:
        result["pipeline"] = pipeline(options, result)
    result["scaling"] = scaled
    print(json.dumps(result, indent=1)) if options.json else show(result)


if __name__ == "__main__":
    main()
