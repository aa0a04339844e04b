"""The record beside each result: what made it, from what, and where."""

import os
import platform
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

from slipfinder import _git
from slipfinder._errors import NewerFormatError, SlipfinderError
from slipfinder._files import Json, read_json, sha256, write_json
from slipfinder._study.job import RECORD_SUFFIX, AnyJob

_LIBRARIES = (
    *("slipfinder", "torch", "transformers", "tokenizers", "numpy", "pandas", "pyarrow"),
    *("scikit-learn", "matplotlib", "openai"),
)
_FIELDS = {
    "stage",
    "name",
    "key",
    "settings_key",
    "code",
    "params",
    "files",
    "needs",
    "inputs",
    "outputs",
    "ran",
}


def files_in(outputs: list[Path]) -> list[Path]:
    """The outputs, with a folder's files in its place."""
    return [
        file
        for path in outputs
        for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]


def recorded_files(job: AnyJob, record: Json) -> list[Path]:
    """The files that a job has to have made. Only its record knows those in a folder."""
    inside = [path for path in map(Path, record["outputs"]) if path.parent in job.outputs]
    return [*(path for path in job.outputs if path.suffix), *inside]


def checksums_of(outputs: list[Path]) -> dict[str, str | None]:
    return {path.as_posix(): sha256(path) for path in files_in(outputs)}


def identity(job: AnyJob) -> Json:
    """The part of a record that the plan decides."""
    return {
        "version": 1,
        "stage": job.stage,
        "name": job.name,
        "key": job.key,
        "settings_key": job.settings_key,
        "code": job.code,
        "modules": job.modules,
        "params": job.recorded_params,
        "files": job.files,
        "needs": [need.record.as_posix() for need in job.needs],
    }


def write_record(job: AnyJob, inputs: Json, facts: Json) -> None:
    """Write it last: a result counts only once its record is there."""
    ran = {
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "git_commit": _git.describe(),
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "libraries": _versions(),
        **facts,
    }
    outputs = checksums_of(job.outputs)
    write_json(job.record, identity(job) | {"inputs": inputs, "outputs": outputs, "ran": ran})


def read_record(path: Path) -> Json | None:
    """Read a record, or None if it is missing or damaged. One of a newer release is refused."""
    try:
        record = read_json(path)
    except NewerFormatError:
        raise
    except SlipfinderError:
        return None
    return record if record.keys() >= _FIELDS else None


def all_records(root: Path = Path()) -> dict[Path, Json]:
    """Every readable record, by its path from `root`."""
    paths = sorted(root.glob(f"results/*/*{RECORD_SUFFIX}"))
    found = {path.relative_to(root): read_record(path) for path in paths}
    return {path: record for path, record in found.items() if record}


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
