"""`record` and `bisect` on a real model's agent, behind llama-server.

    python benchmarks/bisect_agent.py FOLDER [--size 135M] [--runs 30]

It also writes FOLDER/labelled.jsonl, labelled by rule, for the preset `agent`.
It goes on from what FOLDER holds. LLAMA_SERVER names the server, with llama-quantize beside it.
Build llama.cpp for this CPU: a generic build takes four times as long.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from stockroom import SHOWN, orders_of, right_calls

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import llama
from support.tiny import folder_of

MODELS = {
    "135M": "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "360M": "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951",
}
SLIPFINDER = sys.executable, "-m", "slipfinder"
AGENT = "--", sys.executable, "-S", "stockroom.py"


def slipfinder(*words):
    command = [*SLIPFINDER, *words]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return list(map(json.loads, printed.splitlines()))


def lines(path):
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def first_wrong(row):
    right = right_calls(orders_of(int(row["group"]))[SHOWN:])
    pairs = enumerate(zip(row["steps"], right, strict=False), 1)
    return next(number for number, (step, call) in pairs if step["text"].strip() != call)


def labelled(runs, located):
    for run in runs:
        first = None if run["passed"] else first_wrong(located[run["id"]])
        yield json.dumps(run | {"first_error": first}) + "\n"


def quantized(size, path):
    if not path.exists():
        whole = llama.to_gguf(folder_of({"name": MODELS[size]}), path.with_suffix(".f32"))
        tool = Path(llama.find_server()).with_name("llama-quantize")
        subprocess.run([tool, whole, path, "Q8_0"], check=True, capture_output=True)
        whole.unlink()
    return path


def report(rows, located):
    hits = [row["suspect"] == first_wrong(row) for row in rows]
    said = [hit for hit, row in zip(hits, rows, strict=True) if row["verdict"] == "slip"]
    guessed = sum(located[row["id"]]["suspect"] == first_wrong(row) for row in rows)
    replays, calls = (
        sum(row[key] for row in rows) / max(sum(said), 1) for key in ("replays", "calls")
    )
    print(
        f"Of {len(rows)} failed runs: proved {sum(said)}, of {len(said)} called a slip, with "
        f"{replays:.0f} replays and {calls:.0f} calls for each proof. Its best guess is right in "
        f"{sum(hits)}. Confidence alone names the first wrong call in {guessed}.",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", choices=MODELS, default="135M")
    parser.add_argument("--runs", type=int, default=30, help="failed ones")
    given = parser.parse_args()
    folder = given.folder.resolve()
    (folder / "agent").mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("stockroom.py"), folder / "agent")
    os.chdir(folder / "agent")
    tasks, runs, rest, slips = (folder / f"{n}.jsonl" for n in ("tasks", "runs", "rest", "slips"))
    flags = "-t", "1", "-c", "1024", "-np", "1"
    with llama.serve(quantized(given.size, folder / "model.gguf"), *flags) as url:
        os.environ["OPENAI_BASE_URL"] = f"{url}/v1"
        while len(failed := [run for run in lines(runs) if run["passed"] is False]) < given.runs:
            tasks.write_text("".join(f'{{"id": {n}}}\n' for n in range(len(lines(runs)) + 5)))
            slipfinder("record", "--tasks", tasks, "--out", runs, "--logprobs", *AGENT)
        print(f"{len(failed)} of {len(lines(runs))} runs failed.", flush=True)
        located = {row["id"]: row for row in slipfinder("locate", runs, "--json")}
        (folder / "labelled.jsonl").write_text("".join(labelled(lines(runs), located)))
        if waiting := failed[len(lines(slips)) : given.runs]:
            rest.write_text("".join(json.dumps(run) + "\n" for run in waiting))
            with slips.open("a") as file:
                subprocess.run(
                    [*SLIPFINDER, "bisect", rest, "--json", *AGENT], stdout=file, check=True
                )
        report(lines(slips), located)


if __name__ == "__main__":
    main()
