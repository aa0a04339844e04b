"""Second copies of results, out of reach of a checkout.

DVC deletes whatever lies in a tracked folder and is not in dvc.lock. So each finished shard is also
linked into a store that neither git nor DVC looks at.
"""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, atomic, sha256, write_text
from slipfinder._study.job import AnyJob
from slipfinder._study.lineage.records import all_records, read_record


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


def place(source: Path, target: Path, link: bool) -> None:
    """A link takes no room. It is safe since results are replaced, and never written into."""
    with atomic(target) as scratch:
        if link:
            with suppress(OSError):
                return scratch.hardlink_to(source.resolve())
        shutil.copyfile(source, scratch)


class Copies:
    """In the store and, if asked, in any version that DVC's cache holds."""

    def __init__(self, with_dvc: bool = True) -> None:
        self._with_dvc = with_dvc

    def of(self, path: Path) -> Iterator[Path]:
        yield from (path, store() / path)
        if self._with_dvc:
            yield from self._cached.get(path.name, ())

    def intact(self, path: Path, checksum: str | None) -> Path | None:
        return next((copy for copy in self.of(path) if checksum and sha256(copy) == checksum), None)

    def records(self, job: AnyJob) -> Iterator[tuple[Path, dict[Path, str | None]]]:
        """Each copy of the job's record, with the checksums that it gives the outputs."""
        for source in self.of(job.record):
            if (record := read_record(source)) and _is_for(job, record):
                yield source, {path: record["outputs"].get(path.as_posix()) for path in job.outputs}

    def find(self, job: AnyJob) -> dict[Path, Path | None]:
        """Where each file of a whole result of this job lies. Empty if there is none."""
        for source, checksums in self.records(job):
            found = {path: self.intact(path, checksum) for path, checksum in checksums.items()}
            if all(found.values()):
                return found | {job.record: source}
        return {}

    def bring_back(self, job: AnyJob) -> list[Path]:
        """Put that result in place. Gives the files written."""
        sources = self.find(job)
        moved = {path: source for path, source in sources.items() if source and source != path}
        for path, source in moved.items():
            place(source, path, link=source == store() / path)
        if moved and job.params.layout.is_shard:
            save([*sources])
        return list(moved)

    @cached_property
    def _cached(self) -> dict[str, list[Path]]:
        """The files in DVC's cache, by name. It lists each version of a folder in a `.dir` file."""
        if not Path(".dvc").is_dir():
            return {}
        from dvc.config import Config, ConfigError

        found = defaultdict[str, dict[Path, None]](dict)
        with suppress(ConfigError, OSError):
            folder = Config.from_cwd()["cache"].get("dir") or ".dvc/cache"
            cache = Path(folder, "files", "md5")
            listed = (entry for path in cache.glob("*/*.dir") for entry in _entries(path))
            for name, md5 in (*_locked(), *listed):
                found[name][cache / md5[:2] / md5[2:]] = None
        return {name: list(paths) for name, paths in found.items()}


def _is_for(job: AnyJob, record: Json) -> bool:
    inputs = ((sha256(Path(path)), used) for path, used in record["inputs"].items())
    return record["key"] == job.key and all(found in (None, used) for found, used in inputs)


def _entries(listing: Path) -> list[tuple[str, str]]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [(Path(e["relpath"]).name, e["md5"]) for e in json.loads(listing.read_bytes())]
    return []


def _locked() -> list[tuple[str, str]]:
    """The outputs in dvc.lock, some of which are single files."""
    import yaml

    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        stages = yaml.safe_load(Path("dvc.lock").read_bytes())["stages"].values()
        return [(Path(o["path"]).name, o["md5"]) for stage in stages for o in stage.get("outs", ())]
    return []
