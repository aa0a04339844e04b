"""Run jobs: check their inputs, call their stage, and record the results."""

import fcntl
import importlib
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest, write_text
from slipfinder._models.models import Backends, Models
from slipfinder._models.settings import LocalSettings, ModelSettings
from slipfinder._study.job import AnyJob
from slipfinder._study.lineage import copies
from slipfinder._study.lineage.checksums import Checksums
from slipfinder._study.lineage.freshness import Freshness
from slipfinder._study.lineage.plugin_code import hashes_of, loaded_modules
from slipfinder._study.lineage.records import write_record
from slipfinder._study.running.gpus import own_gpus
from slipfinder._study.running.servers import Start, servers
from slipfinder._study.running.weights import folders_of, pinned, refuse_a_mixture, vouched
from slipfinder._study.running.workload import rough_tokens

_LOCKS = Path(".snakemake/slipfinder/jobs")


def run_jobs(jobs: Sequence[AnyJob]) -> None:
    """Run jobs with one load of each model. A shard that is finished is only put in place."""
    if not jobs[0].params.layout.is_shard:
        return run_job(jobs[0])
    waiting = [job for job in jobs if not is_finished(job)]
    planned = set(sys.modules)
    gpus = max((job.gpus for job in waiting), default=0)
    backends = Backends()
    with own_gpus(gpus), servers(jobs[0]) as start:
        for job in waiting:
            with _alone(job):
                if not is_finished(job):
                    run_job(job, planned, backends, start)


def run_job(
    job: AnyJob,
    planned: set[str] | None = None,
    backends: Backends | None = None,
    start: Start | None = None,
) -> None:
    """`planned` are the modules that were loaded before any job ran."""
    disk, quick = Freshness(), Freshness(Checksums())
    for need in (*job.needs, *job.gates):
        if fault := disk.own_fault(need) or quick.fault(need):  # direct inputs are read in full
            raise SlipfinderError(f"{fault}; run 'snakemake' again to recompute it")
    refuse_a_mixture(filter(None, (disk.record(need.record) for need in job.needs)))
    job.record.unlink(missing_ok=True)
    known, began = set(sys.modules) if planned is None else planned, time.monotonic()
    stage = importlib.import_module(f"slipfinder._study.stages.{job.stage}")
    if job.params.layout.is_shard and job.stage != "chains":
        models = _models_for(job, backends or Backends(), start)
        facts = stage.run(job, models) | {"folders": folders_of(job)}
        if models.spending.requests or models.spending.reused:
            facts["replies"] = models.spending.counts()
        if job.params.models and not (facts.get("skipped") or models.spending.reused):
            facts |= {"seconds": round(time.monotonic() - began, 1), "size": rough_tokens(job)}
    else:
        facts = stage.run(job) or {}
    if any(name.partition(".")[0] != "slipfinder" for name in job.modules):
        # What a user's class imports by name while it works, no plan can foresee.
        late = (p for n, p in loaded_modules().items() if n not in known and n not in job.modules)
        facts |= {"imported": imported} if (imported := hashes_of(late)) else {}
    used = (*job.needs, *(job.gates if facts.get("skipped") else ()))
    inputs = {path.as_posix(): disk.checksum(path) for need in used for path in need.outputs}
    write_record(job, inputs, facts)
    if job.params.layout.is_shard:
        copies.save([*job.outputs, job.record])
    unforce(job)


def _models_for(job: AnyJob, backends: Backends, start: Start | None) -> Models:
    def prepare(model: ModelSettings) -> tuple[ModelSettings, Json]:
        if isinstance(model, LocalSettings):
            return pinned(model), {}
        if model.tokenizer:
            model = model.model_copy(update={"tokenizer": pinned(model.tokenizer)})
        if not (model.serve and start):
            return model, vouched(model) if model.url else {}
        url, facts = start(model)
        return model.model_copy(update={"url": url}), facts

    # Other code, or other bytes in a model's files, may answer the same request otherwise.
    code = {
        name: found for name, found in job.modules.items() if name.startswith("slipfinder._models")
    }
    files = sorted(
        found for name, found in job.files.items() if name.partition("/")[0] in job.params.models
    )
    cache = copies.own_store() / "replies" / digest([code, files])[:16]
    return Models(
        job.compute,
        cache,
        reads_cache=not is_forced(job),
        needs_logprobs=job.stage == "decode",
        backends=backends,
        prepare=prepare,
    )


def is_finished(job: AnyJob) -> bool:
    if is_forced(job):
        return False
    copies.Copies(with_dvc=False).bring_back(job)
    return not Freshness(Checksums()).fault(job)


@contextmanager
def _alone(job: AnyJob) -> Iterator[None]:
    """Wait for a job that a killed pipeline left working on the same shard."""
    _LOCKS.mkdir(parents=True, exist_ok=True)
    with (_LOCKS / job.name).open("w") as lock:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


_FORCED = Path(".snakemake/slipfinder/forced")


def force(job: AnyJob) -> None:
    """The stored result stays, for as long as no new one has taken its place."""
    write_text(_mark(job), "")


def is_forced(job: AnyJob) -> bool:
    return _mark(job).exists()


def unforce(job: AnyJob | None = None) -> None:
    """Remove a job's mark; or, without a job, all that an earlier pipeline has left."""
    if job:
        _mark(job).unlink(missing_ok=True)
    else:
        shutil.rmtree(_FORCED, ignore_errors=True)


def _mark(job: AnyJob) -> Path:
    return _FORCED / f"{job.stage}-{job.name}"
