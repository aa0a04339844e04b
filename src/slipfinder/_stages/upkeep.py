"""Audit and tidy a study folder against its plan."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from slipfinder._files import Json, atomic, write_json
from slipfinder._lineage.checksums import sha256
from slipfinder._lineage.freshness import Fault, Freshness
from slipfinder._lineage.job import AnyJob, digest
from slipfinder._lineage.keys import keyed_settings
from slipfinder._lineage.records import all_records, checksums_of, identity
from slipfinder._stages.plan import Plan
from slipfinder._stages.runner import run_job
from slipfinder._stages.stages import STAGES


def faults(jobs: list[AnyJob], disk: Freshness) -> list[Fault]:
    return [fault for job in jobs if (fault := disk.fault(job))]


def unused_files(plan: Plan) -> list[Path]:
    """Results of jobs that the plan no longer has, and scraps of interrupted writes.

    A file that no record lists is the user's, and never among them.
    """
    wanted = {path for job in plan.jobs.values() for path in (*job.outputs, job.record)}
    ours = {path for top in ("results", "reports") for path in Path(top).rglob(".*.part")}
    for path, record in all_records().items():
        if layout := STAGES.get(record["stage"]):
            # Paths come from the layout, so an edited record cannot point anywhere else.
            ours |= {path, *layout.files(path.name.split(".")[0])}
    return sorted(path for path in ours - wanted if path.is_file())


def keep_shards(plan: Plan, reason: str) -> list[AnyJob]:
    """Adopt stored shards that differ from planned ones only in the code that made them."""
    stored: dict[str, list[Json]] = {}
    for record in sorted(all_records().values(), key=lambda r: r["ran"]["at"], reverse=True):
        settings = keyed_settings(record["stage"], record["params"], record["files"])
        stored.setdefault(digest(settings), []).append(record)
    kept = []
    for job in plan.jobs.values():
        alike = stored.get(digest(keyed_settings(job.stage, job.recorded_params, job.files)), [])
        if not job.params.layout.is_shard or not alike or not Freshness().own_fault(job):
            continue
        if job.stage == "chains":
            run_job(job)  # cheap, and it shows whether the model would still see the same text
        elif any(_adopt(job, record, reason) for record in alike):
            kept.append(job)
    return kept


def _adopt(job: AnyJob, old: Json, reason: str) -> bool:
    inputs = checksums_of([path for need in job.needs for path in need.outputs])
    if list(inputs.values()) != list(old["inputs"].values()):
        return False
    if any(sha256(Path(path)) != checksum for path, checksum in old["outputs"].items()):
        return False
    for source, target in zip(old["outputs"], job.outputs, strict=True):
        with atomic(target) as scratch:
            shutil.copyfile(source, scratch)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    note = {"at": now, "key": old["key"], "code": old["code"], "reason": reason}
    changes = {"inputs": inputs, "outputs": checksums_of(job.outputs)}
    write_json(job.record, old | identity(job) | changes | {"kept": [*old.get("kept", ()), note]})
    return True
