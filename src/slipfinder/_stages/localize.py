"""Run the localizers and baselines, and score them."""

from dataclasses import asdict, replace

import pandas as pd

from slipfinder._evaluation.analyse import analyse
from slipfinder._files import write_json
from slipfinder._lineage.job import Job
from slipfinder._stages.check import with_stored
from slipfinder._stages.stages import Localize
from slipfinder._tables import read_table, read_traces, write_table
from slipfinder._trace import Trace


def run(job: Job[Localize]) -> None:
    traces = _with_checks(job, read_traces(job.input("traces")))
    residual = read_table(job.input("residuals"))["residual"].to_numpy()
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


def _with_checks(job: Job[Localize], traces: list[Trace]) -> list[Trace]:
    by_id = bool(job.upstream("traces")[0].upstream("chains"))  # a file's ids need not be distinct
    named = {t.id if by_id else str(index): t for index, t in enumerate(traces)}
    steps = with_stored(job, {name: trace.steps for name, trace in named.items()})
    return [replace(trace, steps=steps[name]) for name, trace in named.items()]
