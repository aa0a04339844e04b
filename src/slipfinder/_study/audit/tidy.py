"""Audit, mend and tidy a study folder against its plan."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from slipfinder import _git
from slipfinder._files import atomic, sha256
from slipfinder._study.audit.adoption import adoptable
from slipfinder._study.declared import STAGES
from slipfinder._study.job import RECORD_SUFFIX, AnyJob
from slipfinder._study.plan import Plan
from slipfinder._study.running.bundles import bundles_of, list_finished
from slipfinder._study.store import copies
from slipfinder._study.store.copies import stored_records
from slipfinder._study.store.freshness import Fault, Freshness
from slipfinder._study.store.records import read_record, recorded_files

_LIST = re.compile(r".+-[0-9a-f]{12}\.list")


def is_running() -> bool:
    return any(Path(".snakemake/locks").glob("*"))


def faults(jobs: list[AnyJob], disk: Freshness) -> list[Fault]:
    return [fault for job in jobs if (fault := disk.fault(job))]


def restore(plan: Plan) -> list[Path]:
    """Bring back what is damaged or missing, byte for byte, and touch nothing else."""
    restored = []
    for job in plan.jobs.values():
        if (fault := Freshness().own_fault(job)) and fault.kind != "stale":
            is_shard = job.params.layout.is_shard
            restored += (copies.bring_back(job) if is_shard else []) or _from_history(job)
    list_finished(plan)
    return restored


def _from_history(job: AnyJob) -> list[Path]:
    restored = [job.record] if not job.record.exists() and _from_dvc(job.record) else []
    record = read_record(job.record) or {}
    for path in recorded_files(job, record) if record.get("key") == job.key else ():
        checksum = record["outputs"].get(path.as_posix())
        if sha256(path) != checksum and (_from_git(path, checksum) or _from_dvc(path)):
            restored.append(path)
    return restored


def _from_dvc(path: Path) -> bool:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    before = sha256(path)
    with suppress(DvcException), Repo() as repo:
        repo.checkout([str(path)], force=True)
    return sha256(path) not in (None, before)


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
    wanted |= {bundle.path for bundle in bundles_of(plan)}
    spared = {r["key"] for old in adoptable(plan, Freshness(plan.checksums)).values() for r in old}
    spared |= _of_unknown_folders(plan)
    ours = {path for top in ("results", "reports") for path in Path(top).rglob(".*.part")}
    ours |= {path for path in Path("results").glob("*/*.list") if _LIST.fullmatch(path.name)}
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
