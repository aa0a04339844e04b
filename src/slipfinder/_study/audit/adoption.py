"""Stored shards that differ from planned ones only in the code that made them."""

from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from slipfinder._files import Json, digest, write_json
from slipfinder._study.job import AnyJob, keyed_settings
from slipfinder._study.plan import Plan
from slipfinder._study.running.bundles import list_finished
from slipfinder._study.running.runner import run_job
from slipfinder._study.store import copies
from slipfinder._study.store.copies import stored_records
from slipfinder._study.store.freshness import Freshness
from slipfinder._study.store.records import checksums_of, identity


def adoptable(plan: Plan, disk: Freshness) -> dict[AnyJob, list[Json]]:
    """The jobs that `keep` may spare, with what they rest on; and their records, newest first."""
    if not any(job.params.layout.is_shard and disk.own_fault(job) for job in plan.jobs.values()):
        return {}
    by_settings = defaultdict(list)
    records = [record for record in stored_records().values() if not record["ran"].get("skipped")]
    for record in sorted(records, key=lambda r: r["ran"]["at"], reverse=True):
        settings = keyed_settings(record["stage"], record["params"], record["files"])
        by_settings[digest(settings)].append(record)

    @cache
    def alike(job: AnyJob) -> list[Json]:
        if not disk.own_fault(job):
            return [disk.record(job.record) or {}]
        stored = by_settings[digest(keyed_settings(job.stage, job.recorded_params, job.files))]
        offered = [
            {c for r in alike(need) for c in r["outputs"].values()} for need in _read_by(job)
        ]
        return [r for r in stored if all(not s.isdisjoint(r["inputs"].values()) for s in offered)]

    waiting = [
        job for job in plan.jobs.values() if job.params.layout.is_shard and disk.own_fault(job)
    ]
    found = {job: old for job in waiting if (old := [r for r in alike(job) if r["key"] != job.key])}
    needed = {need for job in found for need in job.needs}
    return {job: old for job, old in found.items() if job.stage != "chains" or job in needed}


def _read_by(job: AnyJob) -> list[AnyJob]:
    """Its needs in every release. Older ones gave `localize` the residuals without their means."""
    return [need for need in job.needs if (job.stage, need.stage) != ("localize", "means")]


def advice(plan: Plan, disk: Freshness) -> str | None:
    """A note on the shards that `keep` can adopt, if there are any."""
    if not (count := sum(job.stage != "chains" for job in adoptable(plan, disk))):
        return None
    return (
        f"'slipfinder keep' can adopt {count} stored shards that other code made with the same "
        "settings. If the change of code leaves them valid, run it first."
    )


def keep_shards(plan: Plan, reason: str) -> list[AnyJob]:
    disk, kept = Freshness(), []
    for job in plan.stage("chains"):
        if disk.own_fault(job):
            run_job(job)  # cheap, and it shows whether the model would still see the same text
    offers = adoptable(plan, Freshness())
    wanted = {need for job in offers for need in job.ancestors()}
    for job in plan.jobs.values():
        if job not in offers and (job not in wanted or job.params.layout.is_shard):
            continue
        now = Freshness(plan.checksums)
        if any(map(now.fault, job.needs)):
            continue
        if job not in offers and now.fault(job):
            run_job(job)  # such as `localize`, which runs no model, and which a shard reads
        elif any(_adopt(job, record, reason) for record in offers.get(job, ())):
            kept.append(job)
    list_finished(plan)
    return kept


def _adopt(job: AnyJob, old: Json, reason: str) -> bool:
    """Take an old record's result for this job's, if it was made from the very same shards."""
    inputs = checksums_of([path for need in job.needs for path in need.outputs])
    shards = (need.outputs[0].as_posix() for need in job.needs if need.params.layout.is_shard)
    if any(inputs[path] not in old["inputs"].values() for path in shards):
        return False
    sources = [copies.intact(Path(path), checksum) for path, checksum in old["outputs"].items()]
    if not all(sources):
        return False
    for source, target in zip(filter(None, sources), job.outputs, strict=True):
        copies.place(source, target, link=False)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    note = {"at": now, "key": old["key"], "code": old["code"], "reason": reason}
    changes = {"inputs": inputs, "outputs": checksums_of(job.outputs)}
    write_json(job.record, old | identity(job) | changes | {"kept": [*old.get("kept", ()), note]})
    copies.save([*job.outputs, job.record])
    return True
