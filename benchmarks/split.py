"""Join the steps that people labelled, cut them again, and count what comes back.

python benchmarks/split.py [PROCESSBENCH_FILE...]
"""

import json
import sys
from itertools import accumulate
from pathlib import Path

from slipfinder._study.datasets import dataset_path
from slipfinder._trace.text.split import split_steps


def measure(solutions, joint):
    exact = merged = 0
    for steps in solutions:
        text = joint.join(steps)
        spans = split_steps(text)
        starts = list(accumulate((len(step + joint) for step in steps[:-1]), initial=0))
        exact += [text[start:end] for start, end in spans] == steps
        merged += any(sum(start <= at < end for at in starts) >= 4 for start, end in spans)
    return {"exact": exact / len(solutions), "merge_four": merged / len(solutions)}


def solutions_in(path):
    return [[step.strip() for step in row["steps"]] for row in json.loads(path.read_bytes())]


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or [dataset_path("processbench-gsm8k")]:
        for name, joint in (("blank line", "\n\n"), ("line break", "\n")):
            print(path.name, name, measure(solutions_in(path), joint))
