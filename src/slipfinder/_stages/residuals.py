"""Each step's confidence, less the mean at its position."""

import numpy as np

from slipfinder._lineage.job import Job
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.scores import residuals
from slipfinder._tables import read_table, read_traces, write_table


def run(job: Job) -> None:
    traces = read_traces(job.input("traces"))
    evidence = Evidence.of(traces, job.params["signal"])
    means = np.array(read_table(job.input("means"))["mean"])
    rows, positions = np.nonzero(evidence.present)
    columns = {
        "trace": [traces[row].id for row in rows],
        "step": positions + 1,
        "residual": residuals(evidence.confidence, means)[rows, positions],
    }
    write_table(job.outputs[0], columns)
