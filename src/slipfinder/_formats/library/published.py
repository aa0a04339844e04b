"""The published study's recorded run, `localize.json`."""

from collections import Counter
from random import Random
from typing import Any

from slipfinder._formats.conversation import Conversation, Record
from slipfinder._formats.format import Format, Scope, has
from slipfinder._formats.plain import confidence, steps_in
from slipfinder._trace.trace import PUBLISHED_RUN, Label, Step, Trace

MODEL = "Qwen/Qwen3.5-4B"


def _read(records: list[Record]) -> list[Conversation]:
    """A chain's seed goes by its place among those of its depth, so they are read together."""
    depths, chains = Counter[int](), []
    for record in records:
        chains.append(Conversation(trace=_trace(record, depths[len(record["steps"])])))
        depths[len(record["steps"])] += 1
    return chains


def _trace(record: Record, index: int) -> Trace:
    given, start = steps_in(record, "steps"), record["start"]
    steps = tuple(
        Step(f"Step {number}: {step['val']}", confidence(step["p"], number), value=str(step["val"]))
        for number, step in enumerate(given, 1)
    )
    label = Label(tuple(not step["local_correct"] for step in given), bool(record["final_correct"]))
    k = _stride(given, index)
    problem = f"From {start}, advance {k} places, {len(steps)} times."
    name, group = f"d{len(steps)}-{index}", f"start={start},k={k}"
    return Trace(name, steps, problem, group, MODEL, label, start=str(start), dataset=PUBLISHED_RUN)


def _stride(steps: list[Any], index: int) -> int:
    """The file omits k. Any right step shows it; failing that, the study's seed does."""
    right = ((int(s["val"]) - int(s["prev"])) % 10 for s in steps if s["local_correct"])
    return next(right, Random(80_000_000 + 1000 * (len(steps) - 4) + index).randint(2, 8))


FORMATS = [Format("published-study", has("n_local_errors", "steps"), _read, Scope.ENTRIES)]
