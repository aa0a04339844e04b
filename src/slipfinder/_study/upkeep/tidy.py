"""Audit, mend and tidy a study folder against its plan."""

import hashlib
from pathlib import Path

from slipfinder import _git
from slipfinder._files import atomic
from slipfinder._study.declared import STAGES
from slipfinder._study.job import RECORD_SUFFIX, AnyJob
from slipfinder._study.lineage import copies
from slipfinder._study.lineage.copies import stored_records
from slipfinder._study.lineage.freshness import Fault, Freshness
from slipfinder._study.planning.plan import Plan
from slipfinder._study.upkeep.adoption import adoptable


def is_running() -> bool:
    return any(Path(".snakemake/locks").glob("*"))


def faults(jobs: list[AnyJob], disk: Freshness) -> list[Fault]:
    return [fault for job in jobs if (fault := disk.fault(job))]


def secure_shards(plan: Plan) -> list[AnyJob]:
    """Store the shards that came by other ways, and bring back those that the plan lacks."""
    for layout in (layout for layout in STAGES.values() if layout.is_shard):
        for record in Path("results", layout.folder).glob(f"*{RECORD_SUFFIX}"):
            files = layout.files(record.name.removesuffix(RECORD_SUFFIX))
            if not (copies.store() / record).exists() and all(map(Path.is_file, files)):
                copies.save(files)
    disk, spare = Freshness(plan.checksums), copies.Copies()
    shards = (job for job in plan.jobs.values() if job.params.layout.is_shard)
    return [job for job in shards if disk.own_fault(job) and spare.bring_back(job)]


def restore(plan: Plan) -> list[Path]:
    """Bring back what is damaged or missing, byte for byte, and touch nothing else."""
    disk, spare, restored = Freshness(), copies.Copies(), []
    for job in plan.jobs.values():
        if (fault := disk.own_fault(job)) and fault.kind != "stale":
            for _, outputs in spare.records(job):
                lost = (path for path in outputs if not spare.intact(path, outputs[path]))
                restored += [path for path in lost if _from_git(path, outputs[path])]
            restored += spare.bring_back(job)
    return restored


def _from_git(path: Path, checksum: str | None) -> bool:
    """The figures and the small reports are git's, not DVC's."""
    if (content := _git.committed(path)) is None or hashlib.sha256(content).hexdigest() != checksum:
        return False
    with atomic(path) as scratch:
        scratch.write_bytes(content)
    return True


def unused_files(plan: Plan) -> list[Path]:
    """Results of jobs that the plan no longer has, and scraps of interrupted writes.

    A file that no record lists is the user's, and one that `keep` may adopt is still of use.
    """
    wanted = {path for job in plan.jobs.values() for path in (*job.outputs, job.record)}
    spared = {r["key"] for old in adoptable(plan, Freshness(plan.checksums)).values() for r in old}
    spared |= _of_unknown_folders(plan)
    ours = {path for top in ("results", "reports") for path in Path(top).rglob(".*.part")}
    for path, record in stored_records().items():
        if (layout := STAGES.get(record["stage"])) and record["key"] not in spared:
            # Paths come from the layout, so an edited record cannot point anywhere else.
            ours |= {path, *layout.files(path.name.removesuffix(RECORD_SUFFIX))}
    found = (next(filter(Path.is_file, (p, copies.store() / p)), None) for p in ours - wanted)
    return sorted(filter(None, found))


def _of_unknown_folders(plan: Plan) -> set[str]:
    """The keys of shards made from a folder, if a model that cannot be found may be that one."""
    disk = Freshness(plan.checksums)
    waiting = (job for job in plan.jobs.values() if disk.own_fault(job))
    if all(model.loaded_files() for job in waiting for model in job.local_models):
        return set()
    records = stored_records().values()
    made = [r for r in records if any(name.startswith("model/") for name in r["files"])]
    inputs = {path for record in made for path in record["inputs"]}
    return {r["key"] for r in records if r in made or not inputs.isdisjoint(r["outputs"])}


def remove(path: Path) -> None:
    for copy in (path, copies.store() / path):
        copy.unlink(missing_ok=True)
