"""Repair is skipped for a run that cannot answer the question."""

from slipfinder._files import read_json
from slipfinder._lineage.job import AnyJob


def is_skipped(job: AnyJob) -> bool:
    """Whether every run that shares this shard has such limits, by its stored metrics."""
    paths = [gate.outputs[0] for gate in job.gates]
    return bool(paths) and all(path.exists() and read_json(path)["limits"] for path in paths)
