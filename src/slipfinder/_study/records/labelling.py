"""A file's labelled traces, with the confidences that a model gave to those that had none."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from pydantic import Field

from slipfinder._errors import SlipfinderError
from slipfinder._study.datasets import Sourced
from slipfinder._study.declared import Traces
from slipfinder._study.job import AnyJob
from slipfinder._study.store.tables import read_table
from slipfinder._tasks.grading.traces import read_labelled
from slipfinder._trace.signals.steps import text_signals
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Token, Trace, Whole


class LabelledRecords(Traces, Sourced):
    has_checks: bool = Field(exclude=True)  # which only spares bare text its refusal

    def gather(self, job: AnyJob) -> Iterator[Trace]:
        shards = (read_table(shard.outputs[0]) for shard in job.needs)
        scored = {index: rows for shard in shards for index, rows in shard.groupby("record")}
        for index, trace in enumerate(
            read_labelled(*self.source(), TextSettings(fields=self.fields or {}))
        ):
            if index in scored:
                yield text_signals(_with_tokens(trace, scored[index]), self.model_name)
            elif trace.kind != "unscored" or (self.has_checks and (trace.is_run or not scored)):
                yield trace
            elif not job.needs:
                raise SlipfinderError(
                    f"{trace.id} has no confidences; give run {job.name} a model, or checks"
                )

    def named(self, traces: list[Trace]) -> dict[str, Trace]:
        """The traces by their place in the file, since their ids need not be distinct."""
        return {str(index): trace for index, trace in enumerate(traces)}


def _with_tokens(trace: Trace, rows: pd.DataFrame) -> Trace:
    tokens: list[list[Token]] = [[] for _ in trace.steps]
    for row in rows.itertuples():
        others = tuple(zip(row.others, map(math.exp, row.other_logprobs), strict=True))
        chance = None if math.isnan(row.logprob) else math.exp(row.logprob)
        stored = (getattr(row, name, None) for name in Whole._fields)  # from version 5 on
        whole = Whole(*(None if pd.isna(each) else each for each in stored))
        tokens[row.step - 1].append(Token(row.text, chance, others, whole))
    steps = (replace(s, tokens=tuple(own)) for s, own in zip(trace.steps, tokens, strict=True))
    return replace(trace, steps=tuple(steps))
