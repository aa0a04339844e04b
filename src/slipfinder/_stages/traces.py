"""Gather a run's labelled traces: from its shards' logits, or from a recorded file."""

from collections.abc import Iterator
from pathlib import Path

from slipfinder._datasets import dataset_path
from slipfinder._decoding.signals import to_trace
from slipfinder._decoding.storage import read_logits, read_problems
from slipfinder._lineage.job import Job
from slipfinder._readers.traces import read_labelled
from slipfinder._tables import write_traces
from slipfinder._tasks.build import make_task
from slipfinder._trace import Trace


def run(job: Job) -> None:
    if "task" in job.params:
        traces = list(_decoded(job))
    elif "dataset" in job.params:
        traces = read_labelled(dataset_path(job.params["dataset"]))
    else:
        traces = read_labelled(Path(job.local["file"]["path"]))
    write_traces(job.outputs[0], traces)


def _decoded(job: Job) -> Iterator[Trace]:
    task = make_task(job.params["task"])
    for shard in job.upstream("decode"):
        scaffold, problems = read_problems(shard.input("chains"))
        chains = read_logits(shard.outputs[0])
        for (name, problem), chain in zip(problems.items(), chains, strict=True):
            yield to_trace(name, problem, chain, scaffold, task, shard.params["model"]["name"])
