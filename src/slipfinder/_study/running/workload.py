"""How much work a model's job is, and which shards share one load of the model."""

from collections import defaultdict
from collections.abc import Iterable

from slipfinder._repair.names import Policy
from slipfinder._study import declared
from slipfinder._study.datasets import Sourced
from slipfinder._study.job import AnyJob

_FILE_TOKENS = 200_000  # of a file whose size is not known
_WORTH_A_JOB = {"cpu": 20_000}  # tokens that take some minutes
_WORTH_A_GPU_JOB = 500_000


def rough_tokens(job: AnyJob) -> int:
    """A job's tokens, from its settings alone, within a factor of two or three."""
    params = job.params
    if isinstance(params, declared.Decode):
        return params.rough_tokens(job)
    if isinstance(params, declared.Score):
        file = params.file if isinstance(params, Sourced) else None
        return (file.stat().st_size // 4 if file else _FILE_TOKENS) // params.shards
    if not (decoded := job.upstream("decode")):
        return _FILE_TOKENS // 2
    passes = 1.0
    if isinstance(params, declared.Redo):
        passes += sum(max(Policy.parse(name).votes, 1) for name in params.policies[1:]) / 4
    elif isinstance(params, declared.Rollouts):
        passes = params.samples / 2
    return round(passes * rough_tokens(decoded[0]))


def bundles(jobs: Iterable[AnyJob], slots: int | None) -> dict[AnyJob, list[AnyJob]]:
    """For each job that runs a model, all those of its bundle. `slots` is None on a cluster.

    They follow from the plan alone, so that a compute node finds the same ones.
    """
    alike = defaultdict(list)
    for job in jobs:
        if job.needs_node:
            alike[job.stage, *job.params.models.values()].append(job)
    return {job: part for each in alike.values() for part in _cut(each, slots) for job in part}


def _cut(jobs: list[AnyJob], slots: int | None) -> list[list[AnyJob]]:
    compute = jobs[0].compute
    if size := compute.shards_per_job:
        return [jobs[start : start + size] for start in range(0, len(jobs), size)]
    if slots:
        slots = max(1, slots // (jobs[0].gpus or 1))
    else:
        worth = _WORTH_A_JOB.get(compute.device, _WORTH_A_GPU_JOB)
        slots = max(1, sum(map(rough_tokens, jobs)) // worth)
    return [jobs[start::slots] for start in range(min(slots, len(jobs)))]
