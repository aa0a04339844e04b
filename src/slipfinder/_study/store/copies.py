"""Second copies of results, out of reach of a checkout.

DVC deletes whatever lies in a tracked folder and is not in dvc.lock. So each finished shard is also
linked into a store that neither git nor DVC looks at.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, atomic, sha256, write_text
from slipfinder._study.declared import STAGES
from slipfinder._study.job import RECORD_SUFFIX, AnyJob
from slipfinder._study.store.records import all_records, read_record


def store() -> Path:
    """A queued DVC experiment runs in a folder that is thrown away, so it uses its study's."""
    study = Path(os.environ.get("DVC_ROOT", ""))
    return (study if (study / "params.yaml").is_file() else Path()) / ".slipfinder"


def own_store() -> Path:
    """The store, for writing to. Git is told to pass over it."""
    if not (store() / ".gitignore").exists():
        write_text(store() / ".gitignore", "*\n")
    return store()


def stored_records() -> dict[Path, Json]:
    """Every record of the study, also those that a checkout has removed from results/."""
    return all_records(store()) | all_records()


def save(paths: list[Path]) -> None:
    """Give the record last, since it is what makes a copy count."""
    with suppress(SlipfinderError):  # a read-only study is still readable
        for path in paths:
            place(path, own_store() / path, link=True)


def save_all() -> None:
    """Also store the shards that came by other ways, such as `dvc pull`."""
    for layout in (layout for layout in STAGES.values() if layout.is_shard):
        for record in Path("results", layout.folder).glob(f"*{RECORD_SUFFIX}"):
            files = layout.files(record.name.removesuffix(RECORD_SUFFIX))
            if not (store() / record).exists() and all(map(Path.is_file, files)):
                save(files)


def place(source: Path, target: Path, link: bool) -> None:
    """A link takes no room. It is safe since results are replaced, and never written into."""
    with atomic(target) as scratch:
        if link:
            with suppress(OSError):
                return scratch.hardlink_to(source.resolve())
        shutil.copyfile(source, scratch)


def intact(path: Path, checksum: str | None) -> Path | None:
    """The file itself or its copy, whichever has this checksum."""
    found = (copy for copy in (path, store() / path) if checksum and sha256(copy) == checksum)
    return next(found, None)


def find(job: AnyJob) -> dict[Path, Path | None]:
    """Where each file of a whole shard lies. Empty if there is none."""
    for source in (job.record, store() / job.record):
        if (record := read_record(source)) and _is_for(job, record):
            found = {
                path: intact(path, record["outputs"].get(path.as_posix())) for path in job.outputs
            }
            if all(found.values()):
                return found | {job.record: source}
    return {}


def bring_back(job: AnyJob) -> list[Path]:
    """Put that shard in place. Gives the files written."""
    moved = {path: source for path, source in find(job).items() if source and source != path}
    for path, source in moved.items():
        place(source, path, link=True)
    return list(moved)


def _is_for(job: AnyJob, record: Json) -> bool:
    shards = (need.outputs[0] for need in job.needs if need.params.layout.is_shard)
    are_same = (sha256(path) in (None, record["inputs"].get(path.as_posix())) for path in shards)
    return record["key"] == job.key and all(are_same)
