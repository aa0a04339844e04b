"""Each step's confidence, less the mean at its position."""

import pandas as pd

from slipfinder._localize.formulas import residuals
from slipfinder._localize.rows import Rows
from slipfinder._study.declared import Residuals
from slipfinder._study.job import Job
from slipfinder._study.store.tables import read_table, write_table


def run(job: Job[Residuals]) -> None:
    tables = [read_table(each.outputs[0]) for each in job.upstream("traces")]
    steps, means = pd.concat(tables, ignore_index=True), read_table(job.input("means"))["mean"]
    rows = Rows(steps.groupby((steps["step"] == 1).cumsum()).size().to_numpy())
    column = "confidence" if job.params.signal == "confidence" else f"signal_{job.params.signal}"
    steps["residual"] = residuals(rows, steps[column].to_numpy(), means.to_numpy())
    write_table(job.outputs[0], steps[["trace", "step", "residual"]])
