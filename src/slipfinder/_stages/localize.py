"""Run the localizers and baselines, and score them."""

from itertools import islice

import pandas as pd

from slipfinder._evaluation.analyse import analyse
from slipfinder._files import write_json
from slipfinder._lineage.job import Job
from slipfinder._localize.evidence import padded
from slipfinder._stages.stages import Localize
from slipfinder._tables import read_table, read_traces, write_table


def run(job: Job[Localize]) -> None:
    traces = read_traces(job.input("traces"))
    stored = iter(read_table(job.input("residuals"))["residual"])
    residual = padded([list(islice(stored, len(trace.steps))) for trace in traces])
    analysis = analyse(traces, residual, job.params)
    write_json(job.outputs[0], analysis.metrics)
    columns = {
        "trace": [trace.id for trace in traces],
        **{f"suspect_{name}": picks for name, picks in analysis.picks.items()},
        **{f"verdict_{name}": verdicts for name, verdicts in analysis.verdicts.items()},
    }
    write_table(job.outputs[1], pd.DataFrame(columns))
