"""The traces that a `localize` job reads: one run's, or those of all the seeds that it pools."""

from collections.abc import Iterator
from dataclasses import replace

from slipfinder._checks.checker import with_findings
from slipfinder._checks.storage import read_findings
from slipfinder._lineage.job import AnyJob
from slipfinder._tables import read_traces
from slipfinder._trace import Trace


def members(job: AnyJob) -> dict[AnyJob, str]:
    """Each `traces` job, with what the ids of its traces begin with in this one's tables."""
    sources = job.upstream("traces")
    return {source: f"{source.name}/" * (len(sources) > 1) for source in sources}


def shards_of(source: AnyJob, shards: list[AnyJob]) -> list[AnyJob]:
    """Those that work on its traces."""
    own = {source, *source.upstream("decode")}
    return [shard for shard in shards if not own.isdisjoint(shard.needs)]


def checked_traces(located: AnyJob) -> Iterator[Trace]:
    for source, prefix in members(located).items():
        by_id = bool(source.upstream("chains"))  # a file's ids need not be distinct
        read = enumerate(read_traces(source.outputs[0]))
        named = {trace.id if by_id else str(index): trace for index, trace in read}
        steps = {name: trace.steps for name, trace in named.items()}
        for shard in shards_of(source, located.upstream("check")):
            for name, found in read_findings(shard.outputs[0]).items():
                steps[name] = with_findings(steps[name], shard.params.check.name, found)
        yield from (replace(t, id=prefix + t.id, steps=steps[name]) for name, t in named.items())
