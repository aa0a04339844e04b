"""Run the localizers and baselines, and score them."""

from dataclasses import asdict

import pandas as pd

from slipfinder._evaluate.analyse import analyse
from slipfinder._files import write_json
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import own_residuals
from slipfinder._study.declared import Localize
from slipfinder._study.job import Job
from slipfinder._study.shards.findings import checked_traces
from slipfinder._study.shards.tables import read_table, write_table


def run(job: Job[Localize]) -> None:
    traces = list(checked_traces(job))
    if job.upstream("residuals"):
        residual = read_table(job.input("residuals"))["residual"].to_numpy()
    else:  # pooled seeds share one trend
        residual = own_residuals(Evidence.of(traces, job.params.signal))
    analysis = analyse(traces, residual, job.params)
    calibrations = {fold: asdict(each) for fold, each in analysis.calibrations.items()}
    write_json(job.outputs[0], {**analysis.metrics, "calibrations": calibrations})
    columns = {
        "trace": [trace.id for trace in traces],
        "fold": analysis.folds,
        **{f"suspect_{name}": picks for name, picks in analysis.picks.items()},
        **{f"verdict_{name}": verdicts for name, verdicts in analysis.verdicts.items()},
    }
    write_table(job.outputs[1], pd.DataFrame(columns))
