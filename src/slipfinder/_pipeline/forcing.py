"""The marks by which `--forcerun` gets past a finished shard, and past the cache of replies."""

import shutil
from pathlib import Path

from slipfinder._files import write_text
from slipfinder._lineage.job import AnyJob

_FORCED = Path(".snakemake/slipfinder/forced")


def force(job: AnyJob) -> None:
    """The stored result stays, for as long as no new one has taken its place."""
    write_text(_mark(job), "")


def is_forced(job: AnyJob) -> bool:
    return _mark(job).exists()


def unforce(job: AnyJob | None = None) -> None:
    """Without a job, all that an earlier run has left."""
    if job:
        _mark(job).unlink(missing_ok=True)
    else:
        shutil.rmtree(_FORCED, ignore_errors=True)


def _mark(job: AnyJob) -> Path:
    return _FORCED / f"{job.stage}-{job.name}"
