"""Run the localizers and baselines, and score them."""

from dataclasses import asdict

import pandas as pd

from slipfinder._evaluate.analyse import analyse
from slipfinder._files import write_json
from slipfinder._localize.formulas import Trend
from slipfinder._study.declared import Localize
from slipfinder._study.job import Job
from slipfinder._study.store.findings import checked_traces
from slipfinder._study.store.tables import read_table, write_table


def read_trend(job: Job[Localize]) -> Trend:
    means, residuals = read_table(job.input("means")), read_table(job.input("residuals"))
    return Trend(means["mean"].to_numpy(), residuals["residual"].to_numpy())


def run(job: Job[Localize]) -> None:
    traces = list(checked_traces(job))
    analysis = analyse(traces, read_trend(job), job.params)
    calibrations = {fold: asdict(each) for fold, each in analysis.calibrations.items()}
    write_json(job.outputs[0], {**analysis.metrics, "calibrations": calibrations})
    columns = {
        "trace": [trace.id for trace in traces],
        "fold": analysis.folds,
        **{f"suspect_{name}": picks for name, picks in analysis.picks.items()},
        **{f"verdict_{name}": verdicts for name, verdicts in analysis.verdicts.items()},
    }
    write_table(job.outputs[1], pd.DataFrame(columns))
