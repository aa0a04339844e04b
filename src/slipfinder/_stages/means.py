"""The mean confidence at each position."""

from slipfinder._lineage.job import Job
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.scores import position_means
from slipfinder._tables import read_traces, write_table


def run(job: Job) -> None:
    evidence = Evidence.of(read_traces(job.input("traces")), job.params["signal"])
    means, steps = position_means(evidence.confidence), evidence.present.sum(axis=0)
    write_table(job.outputs[0], {"step": range(1, len(means) + 1), "mean": means, "steps": steps})
