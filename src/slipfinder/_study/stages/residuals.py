"""Each step's confidence, less the mean at its position."""

import pandas as pd

from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import residuals
from slipfinder._localize.token_methods import with_own_signal
from slipfinder._study.declared import Residuals
from slipfinder._study.job import Job
from slipfinder._study.store.tables import read_table, read_traces, write_table


def run(job: Job[Residuals]) -> None:
    traces = [trace for each in job.upstream("traces") for trace in read_traces(each.outputs[0])]
    evidence = Evidence.of(with_own_signal(traces, job.params.signal), job.params.signal)
    means = read_table(job.input("means"))["mean"].to_numpy()
    columns = {
        "trace": [trace.id for trace in traces for _ in trace.steps],
        "step": evidence.rows.position,
        "signal": evidence.confidence,
        "residual": residuals(evidence.rows, evidence.confidence, means),
    }
    write_table(job.outputs[0], pd.DataFrame(columns))
