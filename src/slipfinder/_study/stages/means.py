"""The mean confidence at each position."""

import numpy as np
import pandas as pd

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import position_means
from slipfinder._localize.token_methods import with_own_signal
from slipfinder._study.declared import Means
from slipfinder._study.job import Job
from slipfinder._study.store.tables import read_traces, write_table


def run(job: Job[Means]) -> None:
    traces = [trace for each in job.upstream("traces") for trace in read_traces(each.outputs[0])]
    evidence = Evidence.of(with_own_signal(traces, job.params.signal), job.params.signal)
    means = position_means(evidence.rows, evidence.confidence)
    steps = np.bincount(evidence.rows.position - 1)
    table = pd.DataFrame({"step": range(1, len(means) + 1), "mean": means, "steps": steps})
    write_table(job.outputs[0], table)
