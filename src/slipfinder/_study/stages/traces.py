"""Gather a run's labelled traces."""

from slipfinder._errors import SlipfinderError
from slipfinder._study.declared import Traces
from slipfinder._study.job import Job
from slipfinder._study.store.tables import write_traces


def run(job: Job[Traces]) -> None:
    if not (traces := list(job.params.gather(job))):
        raise SlipfinderError(f"run {job.name}: every trace is past the model's context")
    write_traces(job.outputs[0], traces)
