"""What the host costs per token, beside release 3243ad3, with a stand-in for a very fast GPU.

python benchmarks/host.py [--json]

The stand-in has one layer of width 16, and SmolLM2's tokenizer. Work on whole rows of logits (the
output layer, softmax, top-k and sampling) is timed apart in both versions, and left out.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "3243ad3"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def save_stand_in(folder):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, max_position_embeddings=8192, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    # Every digit gets the same large logit but for noise, so values go on and nothing ends early.
    model.model.embed_tokens.weight.data[:, 0] = 1
    model.lm_head.weight.data[tokenizer.convert_tokens_to_ids(list("0123456789")), 0] = 3
    model.lm_head.weight.data[: tokenizer.eos_token_id + 1, 0] = -9
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def measure(root, model, works, repeats):
    """In a process of its own, on that version's code. Each figure is a median."""
    command = [sys.executable, root / "benchmarks/host_work.py", model, *works * repeats]
    # Mapping each batch of logits anew would be charged to the host.
    env = os.environ | {"PYTHONPATH": str(root / "src"), "MALLOC_MMAP_MAX_": "0"}
    lines = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    runs = [json.loads(line) for line in lines]
    return {
        work: {key: statistics.median(run[key] for run in runs[n :: len(works)]) for key in runs[n]}
        for n, work in enumerate(works)
    }


def per_token(run, *aside):
    return (run["seconds"] - sum(run[f"{part}_seconds"] for part in aside)) / run["tokens"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", RELEASE, "src", "benchmarks"], cwd=ROOT
        )
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        save_stand_in(model := Path(folder, "model"))
        old = measure(Path(folder), model, ["decode", "generate"], options.repeats)
        new = measure(ROOT, model, ["decode", "generate", "400", "4000"], options.repeats)
    result = {}
    for work in old:
        then, now = per_token(old[work], "logits"), per_token(new[work], "logits")
        result[f"{work}_speedup_vs_release"] = then / now
        result[f"{work}_speedup_with_logits"] = per_token(old[work]) / per_token(new[work])
        result[f"{work}_microseconds_per_token"] = {"release": 1e6 * then, "now": 1e6 * now}
    short, long = (per_token(new[length], "logits", "attention") for length in ("400", "4000"))
    result["time_per_token_4000_over_400"] = long / short
    if options.json:
        print(json.dumps(result | {"release": old, "now": new}, indent=1))
    else:
        print("\n".join(f"{key}: {value}" for key, value in result.items()))


if __name__ == "__main__":
    main()
