"""Gather a run's labelled traces: from its shards, or from a recorded file."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from slipfinder._decoding.signals import text_signals, value_signals
from slipfinder._decoding.storage import read_shard
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.job import Job
from slipfinder._readers.traces import read_labelled
from slipfinder._stages.stages import Traces
from slipfinder._tables import read_table, write_traces
from slipfinder._tasks.base import Task
from slipfinder._tasks.build import make_task, slips, solution
from slipfinder._trace import Label, Token, Trace, values_of


def run(job: Job[Traces]) -> None:
    task = job.params.task
    if not (traces := list(_decoded(job, make_task(task.model_dump())) if task else _read(job))):
        raise SlipfinderError(f"run {job.name}: every trace is past the model's context")
    write_traces(job.outputs[0], traces)


def _decoded(job: Job[Traces], task: Task) -> Iterator[Trace]:
    for shard in job.upstream("decode"):
        scaffold, chains = read_shard(shard.input("chains"), shard.outputs[0])
        for name, (problem, steps) in chains.items():
            values = values_of(steps)
            label = Label(slips(task, problem, values), values[-1] == solution(task, problem)[-1])
            about = scaffold.ask(problem), problem.group, job.params.model_name, label
            steps = tuple(map(value_signals, steps))
            yield Trace(name, steps, *about, start=problem.start, kind="chain")


def _read(job: Job[Traces]) -> Iterator[Trace]:
    shards = (read_table(shard.outputs[0]) for shard in job.needs)
    scored = {index: rows for shard in shards for index, rows in shard.groupby("record")}
    for index, trace in enumerate(read_labelled(*job.params.source())):
        if trace.kind != "unscored":
            yield trace
        elif not job.needs:
            raise SlipfinderError(f"{trace.id} has no confidences; give run {job.name} a model")
        elif index in scored:
            yield text_signals(_with_tokens(trace, scored[index]), job.params.model_name)


def _with_tokens(trace: Trace, rows: pd.DataFrame) -> Trace:
    tokens: list[list[Token]] = [[] for _ in trace.steps]
    for row in rows.itertuples():
        others = tuple(zip(row.others, map(math.exp, row.other_logprobs), strict=True))
        chance = None if math.isnan(row.logprob) else math.exp(row.logprob)
        tokens[row.step - 1].append(Token(row.text, chance, others))
    steps = (replace(s, tokens=tuple(own)) for s, own in zip(trace.steps, tokens, strict=True))
    return replace(trace, steps=tuple(steps))
