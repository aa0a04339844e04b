"""The labelled file behind a run that has no task."""

from pathlib import Path

from slipfinder._datasets import dataset_path
from slipfinder._lineage.job import Job


def source_of(job: Job) -> tuple[Path, str]:
    """Its path, and the name that ids start with. That has no folder, so results can move."""
    if "dataset" in job.params:
        path = dataset_path(job.params["dataset"])
    else:
        path = Path(job.local["file"]["path"])
    return path, path.name
