"""Each step's confidence, less the mean at its position."""

from slipfinder._lineage.job import Job
from slipfinder._localize.scores import residuals
from slipfinder._stages.stages import Residuals
from slipfinder._tables import read_table, write_table


def run(job: Job[Residuals]) -> None:
    steps = read_table(job.input("traces")).merge(read_table(job.input("means")), "left", "step")
    column = "confidence" if job.params.signal == "confidence" else f"signal_{job.params.signal}"
    steps["residual"] = residuals(steps[column], steps["mean"])
    write_table(job.outputs[0], steps[["trace", "step", "residual"]])
