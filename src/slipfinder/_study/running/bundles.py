"""The shards that one job makes, with one load of their model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slipfinder._files import digest, read_json, write_json
from slipfinder._study.graph import Graph
from slipfinder._study.job import AnyJob
from slipfinder._study.running.workload import rough_tokens
from slipfinder._study.store.freshness import Freshness

_WORTH_A_JOB = {"cpu": 20_000}  # tokens that take some minutes
_WORTH_A_GPU_JOB = 500_000


@dataclass(frozen=True)
class Bundle:
    jobs: list[AnyJob]

    @property
    def stage(self) -> str:
        return self.jobs[0].stage

    @cached_property
    def name(self) -> str:
        return f"{self.jobs[0].runs[0]}-{digest([job.key for job in self.jobs])[:12]}"

    @property
    def path(self) -> Path:
        """The list of its shards, which is what Snakemake knows it by."""
        return self.jobs[0].record.with_name(f"{self.name}.list")

    def write_list(self) -> None:
        shards = {p: c for job in self.jobs for p, c in read_json(job.record)["outputs"].items()}
        write_json(self.path, {"version": 1, "shards": shards})


def bundles_of(plan: Graph) -> list[Bundle]:
    """They follow from the params alone, so that a compute node finds the same ones."""
    alike = defaultdict(list)
    for job in plan.jobs.values():
        if job.params.layout.is_shard:
            # A shard that follows the analysis goes apart, since each change to that renames it.
            follows = bool(job.upstream("localize"))
            alike[job.stage, job.runs[0], follows, *job.params.models.values()].append(job)
    return [Bundle(part) for jobs in alike.values() for part in _cut(jobs)]


def list_finished(plan: Graph) -> None:
    """List the shards that no job made, so that Snakemake starts none for them."""
    disk = Freshness(plan.checksums)
    for bundle in bundles_of(plan):
        if not bundle.path.exists() and not any(map(disk.fault, bundle.jobs)):
            bundle.write_list()


def _cut(jobs: list[AnyJob]) -> Iterator[list[AnyJob]]:
    compute = jobs[0].compute
    if not jobs[0].needs_node:
        yield jobs
        return
    worth = _WORTH_A_JOB.get(compute.device, _WORTH_A_GPU_JOB)
    part, tokens = [], 0
    for job in jobs:
        part.append(job)
        tokens += rough_tokens(job)
        is_full = len(part) == compute.shards_per_job if compute.shards_per_job else tokens >= worth
        if is_full or job is jobs[-1]:
            yield part
            part, tokens = [], 0
