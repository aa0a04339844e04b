"""The model calls until `compare` says that a fix is better: from proved slips, and from the start.

    python benchmarks/showing_a_fix.py

It uses the shop's agent and its scripted model, so it shows the method, and nothing of real models.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from itertools import count
from pathlib import Path
from statistics import median
from subprocess import run

import slipfinder

SHOP = Path(__file__).parents[1] / "examples/shop"
AGENT = "--", sys.executable, "-S", "agent.py"


def command(*words):
    line = [sys.executable, "-m", "slipfinder", *map(str, words)]
    return run(line, capture_output=True, text=True, check=True).stdout


def calls_until_better(name, *source):
    """With one more trial of each task at a time, before and after the fix."""
    files = Path(f"../{name}-before.jsonl"), Path(f"../{name}-after.jsonl")
    for trials in count(1):
        for file, change in zip(files, ((), ("--careful",)), strict=True):
            command("record", *source, "--trials", trials, "--out", file, *AGENT, *change)
        if slipfinder.compare(*files)["verdict"] == "better":
            lines = (line for file in files for line in file.read_text().splitlines())
            return sum(json.loads(line)["live_calls"] for line in lines)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(shutil.copytree(SHOP, f"{folder}/shop"))
        sys.path.insert(0, ".")
        import model

        server = model.Server(("127.0.0.1", 0), model.Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
        command("record", "--tasks", "tasks.jsonl", "--trials", 2, "--out", "../runs.jsonl", *AGENT)
        Path("slips.jsonl").write_text(
            slips := command("bisect", "../runs.jsonl", "--json", *AGENT)
        )
        print("Proving the slips:", sum(json.loads(line)["calls"] for line in slips.splitlines()))
        for option, file in (("--from", "slips.jsonl"), ("--tasks", "tasks.jsonl")):
            found = [calls_until_better(f"{option}{n}", option, file) for n in range(5)]
            print(f"{option}: {median(found)} calls at the median, of {sorted(found)}")


if __name__ == "__main__":
    main()
