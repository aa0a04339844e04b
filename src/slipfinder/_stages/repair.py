"""Score repair."""

import numpy as np

from slipfinder._evaluation.oracle import oracle_repair
from slipfinder._evaluation.truth import Truth
from slipfinder._files import write_json
from slipfinder._lineage.job import Job
from slipfinder._tables import read_table, read_traces


def run(job: Job) -> None:
    truth = Truth.of(read_traces(job.input("traces")))
    table = read_table(job.input("localize", 1))
    prefix = "suspect_"
    picks = {k.removeprefix(prefix): np.array(v) for k, v in table.items() if k.startswith(prefix)}
    write_json(
        job.outputs[0], {"version": 1, "metrics": {"oracle_repair": oracle_repair(picks, truth)}}
    )
