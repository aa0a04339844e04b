"""A part of a file's traces, for a model to score or for checks."""

from dataclasses import replace

from slipfinder._study.datasets import Sourced
from slipfinder._study.declared import Opened, Score, Shard
from slipfinder._study.job import AnyJob
from slipfinder._study.store.tables import read_traces


class ScoreWithSource(Score, Sourced):
    """The params of the stage `score`, with the file that it reads."""


class StoredRecords(Shard):
    part: tuple[int, int]  # which, of how many

    def open(self, job: AnyJob) -> dict[str, Opened]:
        named = job.upstream("traces")[0].params.named(read_traces(job.input("traces")))
        own = list(named.items())[self.part[0] :: self.part[1]]
        return {name: Opened(replace(trace, label=None)) for name, trace in own}
