"""Each feature through each interface, on a small and a large input, as a ratio to a floor.

    SLIPFINDER_DATA=FOLDER python benchmarks/commands.py [--times N] [--only WORD]

Times include the start of Python, on both sides. `--times 10` makes the large inputs ten times
larger, and leaves out the small ones. It takes real runs and responses from the data folder.
Nothing was profiled on an input unless its name says so.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import yaml
from scale import SIMULATE, SLIPFINDER, SNAKEMAKE, measure, study

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ["SLIPFINDER_DATA"])
PARSE = "import json, sys\nfor name in sys.argv[1:]:\n for line in open(name): json.loads(line)"
API = "import json, slipfinder\nrows = map(json.loads, open('in.jsonl'))\n"
AGENT = sys.executable, "agent.py"


def lines(*names):
    return [json.loads(line) for name in names for line in (DATA / name).read_text().splitlines()]


def profiled_runs():
    return lines("agents/tau-airline.jsonl", "agents/agentprocessbench-hotpotqa.jsonl")


def runs():
    return lines("agents/who-and-when-generated.jsonl")[1::2]  # the other half was profiled


def stored(*names):
    return lambda: [json.loads((DATA / f"responses/{name}.json").read_text()) for name in names]


def solutions():
    rows = json.loads((DATA / "labelled-traces/processbench-gsm8k.json").read_text())
    return [row for row in rows if all(map(str.strip, row["steps"]))]


def streams():
    events = (DATA / "responses/ollama_chat_arithmetic_stream.sse").read_text().splitlines()
    return [{"chunks": [json.loads(each[5:]) for each in events if each.startswith("data: {")]}]


def repeated(rows):
    def write(folder, count):
        with (folder / "in.jsonl").open("w") as file:
            for number, row in enumerate(islice(cycle(rows()), count)):
                print(json.dumps(row | {"id": str(number), "passed": number % 3 > 0}), file=file)

    return write


def located(folder, count):
    repeated(runs)(folder, min(count, 63))
    words = "locate", "in.jsonl", "--check", "arithmetic", "--json"
    printed = subprocess.run([*SLIPFINDER, *words], cwd=folder, capture_output=True, check=True)
    repeated(lambda: list(map(json.loads, printed.stdout.splitlines())))(folder, count)


def labelled(folder, count):
    with (folder / "in.jsonl").open("w") as file:
        command = sys.executable, "-c", SIMULATE, str(count)
        subprocess.run(command, cwd=ROOT / "tests", stdout=file, check=True)


def cli(words):
    return [*SLIPFINDER, *words.split()]


def python(code):
    return [sys.executable, "-c", API + code]


LOCATE = {"`locate`": cli("locate in.jsonl --json")}
CHECK = {"`locate --check arithmetic`": cli("locate in.jsonl --check arithmetic --json")}
PROFILED = "llamacpp_chat_arithmetic", "ollama_chat_arithmetic", "openai_chat_natural"
OTHERS = "llamacpp_completions_arithmetic", "ollama_native_chat_arithmetic", "openai_chat_code"
OF_FILES = [
    ("profiled runs", repeated(profiled_runs), (20, 2000), CHECK),
    ("profiled responses", repeated(stored(*PROFILED)), (3, 10_000), LOCATE),
    (
        "real runs",
        repeated(runs),
        (20, 2000),
        {
            **CHECK,
            "The same, with `--html`": cli("locate in.jsonl --check arithmetic --html a.html"),
            "`compare`": cli("compare in.jsonl in.jsonl --field id=id"),
        },
    ),
    (
        "responses with logprobs",
        repeated(stored(*OTHERS)),
        (3, 2000),
        {
            **LOCATE,
            "`locate()`": python("for row in rows: slipfinder.locate(row)"),
        },
    ),
    (
        "streams",
        repeated(streams),
        (1, 1000),
        {"`watch()`": python("for row in rows: list(slipfinder.watch(row['chunks']))")},
    ),
    (
        "located runs",
        located,
        (20, 5000),
        {
            "`causes --html`": cli("causes in.jsonl --html a.html"),
            "`causes()`": python("slipfinder.causes(rows)"),
        },
    ),
    (
        "labelled solutions",
        repeated(solutions),
        (400, 4000),
        {
            "`evaluate`": cli("evaluate in.jsonl --check arithmetic --json"),
            "`calibrate`": cli("calibrate in.jsonl --check arithmetic --out fit.json"),
            "`export`": cli("export in.jsonl --format trl --out o.jsonl"),
        },
    ),
]


def of_files(write, commands):
    def work(folder, count):
        write(folder, count)
        for name, command in commands.items():
            files = ["in.jsonl"] * max(command.count("in.jsonl"), 1)
            floor = measure([sys.executable, "-c", PARSE, *files], folder)
            yield name, measure(command, folder), floor["seconds"]

    return work


def of_an_agent(folder, count):
    """The floor is as many runs of the agent alone."""
    shutil.copytree(ROOT / "examples/shop", folder := folder / "shop")
    url = subprocess.run([sys.executable, "model.py"], cwd=folder, stdout=subprocess.PIPE).stdout
    os.environ["OPENAI_BASE_URL"] = url.decode().strip()
    tasks = list(map(json.loads, (folder / "tasks.jsonl").read_text().splitlines()))
    chosen = (task | {"id": f"t{n}"} for n, task in enumerate(islice(cycle(tasks[6:]), count)))
    (folder / "in.jsonl").write_text("".join(json.dumps(task) + "\n" for task in chosen))
    loop = f'while read -r task; do echo "$task" | {" ".join(AGENT)}; done < in.jsonl; true'
    alone = measure(["sh", "-c", loop], folder)["seconds"]
    record = [*cli("record --tasks in.jsonl --out runs.jsonl --"), *AGENT]
    yield "`record`", measure(record, folder), alone
    bisect = " ".join([*cli("bisect runs.jsonl --json --"), *AGENT, "> slips.jsonl"])
    took = measure(["sh", "-c", f"exec {bisect}"], folder)
    found = map(json.loads, (folder / "slips.jsonl").read_text().splitlines())
    if replays := sum(each["replays"] for each in found):
        yield "`bisect`", took, alone / count * replays


def of_a_study(folder, count):
    """The floor of Snakemake is its run of an empty workflow. That of DVC is Snakemake."""
    labelled(folder, count)
    study(folder, {"large": {"file": "in.jsonl"}})
    (folder / "Empty").write_text("rule all:\n    input: []\n")
    empty = measure([*SNAKEMAKE, "-s", "Empty", "--cores", "1"], folder)["seconds"]
    yield "A plan, by `snakemake -n`", measure([*SNAKEMAKE, "-n"], folder), empty
    yield "`snakemake`, to the report", measure(SNAKEMAKE, folder), empty
    repro = [sys.executable, "-m", "dvc", "repro"]
    measure(repro, folder)

    def after_an_edit(command, seed):
        params = yaml.safe_load((folder / "params.yaml").read_text())
        (folder / "params.yaml").write_text(yaml.safe_dump(params | {"analysis": {"seed": seed}}))
        return measure(command, folder)

    floor = after_an_edit(SNAKEMAKE, 1)["seconds"]
    yield "`dvc repro`, after an edit to the analysis", after_an_edit(repro, 2), floor


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--only", default="", help="the inputs with this in their name")
    given = parser.parse_args()
    parts = [(what, sizes, of_files(write, commands)) for what, write, sizes, commands in OF_FILES]
    parts += [("tasks", (4, 20), of_an_agent), ("traces in a study", (60, 2000), of_a_study)]
    print("| Work | Input | Times the floor | Seconds | Peak MB |\n|---|---|---|---|---|")
    for what, (small, large), work in (part for part in parts if given.only in part[0]):
        sizes, rows = [small, large] if given.times == 1 else [large * given.times], {}
        for count in sizes:
            with tempfile.TemporaryDirectory() as folder:
                for name, took, floor in work(Path(folder), count):
                    figures = took["seconds"] / floor, took["seconds"], took["megabytes"]
                    rows.setdefault(name, []).append(figures)
        for name, figures in rows.items():
            columns = zip(zip(*figures, strict=True), (".1f", ".1f", ".0f"), strict=True)
            cells = (", ".join(format(n, form) for n in column) for column, form in columns)
            counts = " and ".join(f"{count:,}" for count in sizes)
            print(f"| {name} | {counts} {what} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
