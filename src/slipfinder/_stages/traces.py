"""Gather a run's labelled traces: from its shards, or from a recorded file."""

from collections import defaultdict
from collections.abc import Iterator

from slipfinder._decoding.signals import to_trace
from slipfinder._decoding.storage import read_logits, read_problems
from slipfinder._decoding.written import written_trace
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.job import Job
from slipfinder._readers.traces import read_labelled
from slipfinder._stages.sources import source_of
from slipfinder._tables import read_table, write_traces
from slipfinder._tasks.build import make_task
from slipfinder._trace import Trace


def run(job: Job) -> None:
    if not (traces := list(_decoded(job) if "task" in job.params else _recorded(job))):
        raise SlipfinderError(f"run {job.name}: every trace is past the model's context")
    write_traces(job.outputs[0], traces)


def _decoded(job: Job) -> Iterator[Trace]:
    task = make_task(job.params["task"])
    for shard in job.upstream("decode"):
        scaffold, problems = read_problems(shard.input("chains"))
        chains = read_logits(shard.outputs[0])
        for (name, problem), chain in zip(problems.items(), chains, strict=True):
            yield to_trace(name, problem, chain, scaffold, task, shard.params["model"]["name"])


def _recorded(job: Job) -> Iterator[Trace]:
    scored = defaultdict(list)
    for shard in job.needs:
        for index, *token in zip(*read_table(shard.outputs[0]).values(), strict=True):
            scored[index].append(token)
    for index, record in enumerate(read_labelled(*source_of(job))):
        if isinstance(record, Trace):
            yield record
        elif not job.needs:
            raise SlipfinderError(f"{record.id} has no confidences; give run {job.name} a model")
        elif index in scored:
            yield written_trace(record, scored[index], job.needs[0].params["model"]["name"])
