"""Run jobs: check their inputs, call their stage, and record the results."""

import fcntl
import importlib
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, digest, write_text
from slipfinder._models.models import Backends, Models
from slipfinder._models.settings import LocalSettings, ModelSettings
from slipfinder._study.datasets import Sourced
from slipfinder._study.job import AnyJob
from slipfinder._study.running.bundles import Bundle
from slipfinder._study.running.gpus import own_gpus
from slipfinder._study.running.servers import Start, servers
from slipfinder._study.running.workload import rough_tokens
from slipfinder._study.store import copies
from slipfinder._study.store.checksums import Checksums
from slipfinder._study.store.code import engine_hash
from slipfinder._study.store.freshness import Freshness
from slipfinder._study.store.records import write_record
from slipfinder._study.store.weights import (
    folders_of,
    pinned,
    refuse_a_mixture,
    require_same_weights,
)

_LOCKS, _FORCED = Path(".snakemake/slipfinder/jobs"), Path(".snakemake/slipfinder/forced")


def run_bundle(bundle: Bundle) -> None:
    """Run its jobs with one load of each model. A shard that is finished is only put in place."""
    waiting = [job for job in bundle.jobs if not _is_finished(job)]
    gpus, backends = max((job.gpus for job in waiting), default=0), Backends()
    with own_gpus(gpus), servers(bundle.jobs[0]) as start:
        for job in waiting:
            with _alone(job):
                if not _is_finished(job):
                    run_job(job, backends, start)
    bundle.write_list()


def download_for(jobs: Sequence[AnyJob]) -> None:
    """Fetch these jobs' models and data, so that compute nodes need no network."""
    for job in jobs:
        if job.needs_node and isinstance(job.params, Sourced):
            job.params.source()
    tokenizers = {model.tokenizer for job in jobs for model in job.own_servers if model.tokenizer}
    models = {model for job in jobs for model in job.local_models}
    for model in tokenizers | models:
        from slipfinder._models.hub import fetch

        fetch(pinned(model), weights=model in models)


def run_job(job: AnyJob, backends: Backends | None = None, start: Start | None = None) -> None:
    disk, quick = Freshness(), Freshness(Checksums())
    for need in (*job.needs, *job.gates):
        if fault := disk.own_fault(need) or quick.fault(need):  # direct inputs are read in full
            raise SlipfinderError(f"{fault}; run 'snakemake' again to recompute it")
    refuse_a_mixture(filter(None, (disk.record(need.record) for need in job.needs)))
    job.record.unlink(missing_ok=True)
    began = time.monotonic()
    stage = importlib.import_module(f"slipfinder._study.stages.{job.stage}")
    if job.params.layout.is_shard and job.stage != "chains":
        models = _models_for(job, backends or Backends(), start)
        facts = stage.run(job, models) | {"folders": folders_of(job)}
        if job.params.models:  # which is in no key, as the libraries' versions are not
            facts["engine_code"] = engine_hash()
        if models.meter.requests or models.meter.reused:
            facts["replies"] = models.meter.counts()
        if job.params.models and not (facts.get("skipped") or models.meter.reused):
            facts |= {"seconds": round(time.monotonic() - began, 1), "size": rough_tokens(job)}
    else:
        facts = stage.run(job) or {}
    if facts.get("skipped"):
        facts["gates"] = [gate.key for gate in job.gates]
    inputs = {path: checksum for need in job.needs for path, checksum in disk.made(need).items()}
    write_record(job, inputs, facts)
    if job.params.layout.is_shard:
        copies.save([*job.outputs, job.record])
    _mark(job).unlink(missing_ok=True)


def _models_for(job: AnyJob, backends: Backends, start: Start | None) -> Models:
    def prepare(model: ModelSettings) -> tuple[ModelSettings, Json]:
        if isinstance(model, LocalSettings):
            return pinned(model), {}
        if model.tokenizer:
            model = model.model_copy(update={"tokenizer": pinned(model.tokenizer)})
        if not (model.serve and start):
            return model, require_same_weights(model) if model.url else {}
        url, facts = start(model)
        return model.model_copy(update={"url": url}), facts

    # With other code or other files, a model may answer the same request in another way.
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
        reads_cache=not _mark(job).exists(),
        needs_logprobs=job.stage == "decode",
        backends=backends,
        prepare=prepare,
    )


def _is_finished(job: AnyJob) -> bool:
    if _mark(job).exists():
        return False
    copies.bring_back(job)
    return not Freshness(Checksums()).fault(job)


@contextmanager
def _alone(job: AnyJob) -> Iterator[None]:
    """Wait for a job that a killed pipeline left working on the same shard."""
    _LOCKS.mkdir(parents=True, exist_ok=True)
    with (_LOCKS / job.name).open("w") as lock:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def force_only(jobs: Sequence[AnyJob]) -> None:
    """Have these shards computed anew. Each stored one stays until another takes its place."""
    shutil.rmtree(_FORCED, ignore_errors=True)
    for job in jobs:
        write_text(_mark(job), "")


def _mark(job: AnyJob) -> Path:
    return _FORCED / f"{job.stage}-{job.name}"
