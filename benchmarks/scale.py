"""How time and memory grow with the input. Each figure is a ratio within one run.

python benchmarks/scale.py [plan] [job] [facts] [logs] [report] [skew]
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.responses import chat
from support.simulate import records, simulate, trace

SLIPFINDER, SNAKEMAKE = ([sys.executable, "-m", name] for name in ("slipfinder", "snakemake"))
SIMULATE = """
import json, sys
from support.simulate import records, simulate
for depth in (4, 5, 6, 7):
    for n, row in enumerate(records(simulate(int(sys.argv[1]) // 4, depth, depth=depth))):
        steps = [f"Step {i}: {n} + 38 = {n + 38}" for i in range(depth)]
        print(json.dumps(row | {"id": f"{depth}-{n}", "group": f"{depth}-{n}", "steps": steps}))
"""


# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(status, time.perf_counter() - start, usage.ru_maxrss / 1024)
"""


def measure(command, folder):
    """Seconds and peak megabytes of a command."""
    printed = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command], cwd=folder)
    status, seconds, megabytes = map(float, printed.split())
    if status:
        raise RuntimeError(f"{command} failed")
    return {"seconds": seconds, "megabytes": megabytes}


def study(folder, runs):
    measure([*SLIPFINDER, "init", "."], folder)
    (folder / "params.yaml").write_text(
        yaml.safe_dump({"runs": runs, "decode": {"shard_size": 10}})
    )


def plan(folder, runs):
    """A dry run of this many runs of 50 shards."""
    run = {"model": "some/model", "task": "totals", "depths": [4], "chains_per_depth": 500}
    study(folder, {f"run{seed}": run | {"seed": seed} for seed in range(runs)})
    return measure([*SNAKEMAKE, "--dry-run", "--quiet"], folder)


def job(folder, runs):
    """One job of that study, as Snakemake starts it."""
    run = {"model": "some/model", "task": "totals", "depths": [4], "chains_per_depth": 500}
    study(folder, {f"run{seed}": run | {"seed": seed} for seed in range(runs)})
    dry = subprocess.run(
        [*SNAKEMAKE, "-np", "all_chains"], cwd=folder, capture_output=True, text=True
    )
    words = re.search(r"_job [^|]+?(?= 2>)", dry.stdout + dry.stderr)[0].split()
    return measure([*SLIPFINDER, *words], folder)


def facts(folder, steps):
    """`--check facts` on 20 traces, with a fact for each of their steps."""
    problem = "It starts. " + " ".join(f"It gains {n} more." for n in range(steps))
    row = {"problem": problem, "steps": [f"It adds {n}." for n in range(steps)]}
    (folder / "a.jsonl").write_text(f"{json.dumps(row)}\n" * 20)
    return measure([*SLIPFINDER, "locate", "a.jsonl", "--check", "facts", "--json"], folder)


def turns(folder, count, result="39 in stock"):
    """`--check arithmetic`, and the page, on one run of this many turns."""
    messages = [{"role": "user", "content": "Count the lamps."}]
    for n in range(count):
        call = {"id": "c", "function": {"name": "stock", "arguments": f'{{"shelf": {n}}}'}}
        messages.append(
            {"role": "assistant", "content": f"{n} + 1 = {n + 1}.", "tool_calls": [call]}
        )
        messages.append({"role": "tool", "tool_call_id": "c", "content": result})
    (folder / "run.json").write_text(json.dumps({"messages": messages}))
    options = "--check", "arithmetic", "--html", "page.html"
    return measure([*SLIPFINDER, "locate", "run.json", *options], folder)


def output(folder, megabytes):
    """The same on 20 turns, with this much from tools."""
    return turns(folder, 20, "39 in all " * (megabytes * 5000))


def logs(folder, responses):
    """`locate --json` on chat responses of 44 tokens."""
    line = json.dumps(chat()) + "\n"
    with (folder / "log.jsonl").open("w") as file:
        file.writelines(line for _ in range(responses))
    return measure([*SLIPFINDER, "locate", "log.jsonl", "--json"], folder)


def skew(folder, longest):
    """`evaluate` on 2,000 traces of five steps, and one of this many."""
    rows = records([*simulate(2000, 0), trace([0.99] * longest, name="long")])
    (folder / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return measure([*SLIPFINDER, "evaluate", "a.jsonl", "--json"], folder)


def report(folder, chains):
    """The DAG from recorded chains to the report; then a rerun, and opening the page."""
    with (folder / "chains.jsonl").open("w") as file:
        subprocess.run(
            [sys.executable, "-c", SIMULATE, str(chains)], cwd=sys.path[-1], stdout=file, check=True
        )
    study(folder, {"large": {"file": "chains.jsonl"}})
    result, page = measure(SNAKEMAKE, folder), folder / "reports/report.html"
    result["rerun_seconds"] = measure(SNAKEMAKE, folder)["seconds"]
    result["page_megabytes"] = page.stat().st_size / 1e6
    return result | ({"open_seconds": open_seconds(page)} if shutil.which("chromium") else {})


def open_seconds(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(".chain")
        return time.perf_counter() - start


def main():
    parts = {"logs": (logs, 100_000), "plan": (plan, 100), "report": (report, 60_000)}
    parts |= {"job": (job, 100), "facts": (facts, 2000), "skew": (skew, 5000)}
    parts |= {"turns": (turns, 1000), "output": (output, 10)}
    for name in sys.argv[1:] or parts:
        work, size = parts[name]
        results = {}
        for count in (5 if name == "skew" else size // 10, size):
            with tempfile.TemporaryDirectory() as folder:
                results[count] = {key: round(v, 2) for key, v in work(Path(folder), count).items()}
        small, large = results.values()
        ratios = {
            f"{key}_ratio": round(large[key] / small[key], 2) for key in ("seconds", "megabytes")
        }
        print(json.dumps({name: results | ratios}), flush=True)


if __name__ == "__main__":
    main()
