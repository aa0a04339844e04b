"""Checks on errors that people labelled, with no confidences and no fit.

python benchmarks/checks.py arithmetic
python benchmarks/checks.py judge MODEL TRACES

The first step that a check holds likelier wrong than right is its suspect.
"""

import sys
from random import Random

import numpy as np

from slipfinder._api.scorer import Scorer
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.steps import auroc
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.truth import Truth
from slipfinder._report.words import ranged
from slipfinder._study.datasets import dataset_path
from slipfinder._tasks.grading.traces import read_labelled


def show(name, traces, check):
    traces = Scorer(None, checks=[check]).all(traces)
    truth, evidence = Truth.of(traces), Evidence.of(traces, "confidence")
    (chances,) = evidence.check_columns().values() or [np.nan * evidence.confidence]
    fired = truth.rows.best(chances < 0.5) * truth.rows.max(chances < 0.5)
    boot, erring = Bootstrap(truth.groups, 2000, 0), truth.erring
    print(f"{name}: {erring.sum()} erring and {(~erring).sum()} clean traces")
    print(f"  fires first at the first error  {ranged(boot.mean(fired == truth.first, erring))}")
    print(f"  fires before it                 {((fired > 0) & (fired < truth.first)).sum()}")
    print(f"  fires on a clean trace          {(fired[~erring] > 0).sum()}")
    print(
        f"  step AUROC                      {auroc(np.nan_to_num(chances, nan=0.5), truth.slips)}"
    )
    for trace in (t for t, at in zip(traces, fired, strict=True) if at and not t.label.first_error):
        notes = (found.note for step in trace.steps for found in step.checks.values())
        if note := next(filter(None, notes), None):
            print(f"    {trace.id}: {note}")


def main(check, model=None, count=None):
    if check == "arithmetic":
        for name in ("processbench-gsm8k", "bigbench-arithmetic", "bigbench-objects"):
            show(name, read_labelled(dataset_path(name), name), check)
    else:
        traces = read_labelled(dataset_path("processbench-gsm8k"))
        settings = {"name": check, "model": model, "max_tokens": 1}
        show("processbench-gsm8k", Random(0).sample(traces, int(count)), settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
