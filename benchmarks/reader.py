"""A second reader against the `benchmarks` preset's, on GSM8K's held-out erring traces.

python benchmarks/reader.py STUDY_FOLDER MODEL
"""

import sys
from pathlib import Path

import numpy as np
from written import is_held_out

from slipfinder._api.scorer import Scorer
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.truth import Truth
from slipfinder._report.words import ranged
from slipfinder._study.datasets import dataset_path
from slipfinder._study.store.tables import read_traces
from slipfinder._tasks.grading.traces import read_labelled


def chosen(traces):
    return [trace for trace in traces if is_held_out(trace) and trace.label.first_error]


def main(folder, model):
    stored = chosen(read_traces(Path(folder, "results/traces/gsm8k.parquet")))
    solutions = chosen(read_labelled(dataset_path("processbench-gsm8k")))
    second = Scorer(model).all(solutions)
    truth = Truth.of(stored)
    boot, hits = Bootstrap(truth.groups, 2000, 0), []
    for traces in (stored, second):
        picks = truth.rows.best(
            first_slip(truth.rows, Evidence.of(traces, "confidence").confidence)
        )
        hits.append(np.array(picks == truth.first, float))
        print(f"{traces[0].model}: first-slip finds {ranged(boot.mean(hits[-1]))} of {len(traces)}")
    print(f"paired difference: {ranged(boot.mean(hits[1] - hits[0]), '+')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
