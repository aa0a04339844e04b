"""Whether a job's stored result can be used. Only content decides, never a time stamp."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from slipfinder._files import sha256
from slipfinder._study.job import AnyJob
from slipfinder._study.lineage.code import file_hash
from slipfinder._study.lineage.records import read_record


class Fault(NamedTuple):
    kind: Literal["missing", "altered", "stale"]
    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.path}: {self.cause}"


class Freshness:
    """One look at the disk: answers are remembered."""

    def __init__(
        self,
        checksum: Callable[[Path], str | None] = sha256,
        moved: Mapping[Path, Path | None] | None = None,
    ) -> None:
        """`moved` gives the copies that are to stand in for some files."""
        copies = moved or {}
        self.checksum = cache(lambda path: checksum(copies.get(path) or path))
        self.record = cache(lambda path: read_record(copies.get(path) or path))
        self.module_hash = cache(file_hash)
        self.own_fault = cache(self._own_fault)
        self.fault = cache(self._fault)

    def _own_fault(self, job: AnyJob) -> Fault | None:
        record = self.record(job.record)
        if record is None:
            if job.outputs[0].exists():
                return Fault("missing", job.record, "the result has no readable record")
            return Fault("missing", job.outputs[0], "not computed with these settings and code")
        if record["key"] != job.key:
            what = "its code" if record["code"] != job.code else "a setting or an earlier stage"
            return Fault("stale", job.outputs[0], f"{what} has changed")
        for module, used in record["ran"].get("imported", {}).items():
            if self.module_hash(Path(module)) != used:
                return Fault("stale", job.outputs[0], f"{module} has changed")
        for path in job.outputs:
            if (found := self.checksum(path)) is None:
                return Fault("missing", path, "it was recorded, but is gone")
            if found != record["outputs"].get(path.as_posix()):
                return Fault("altered", path, "its checksum is not the recorded one")
        return None

    def _fault(self, job: AnyJob) -> Fault | None:
        if fault := self.own_fault(job):
            return fault
        record = self.record(job.record) or {}
        used = record["inputs"]
        for need in (*job.needs, *(job.gates if record["ran"].get("skipped") else ())):
            if fault := self.fault(need):
                # Lost chains come back byte for byte, which spares the decode.
                if need.stage == "chains" and fault.kind != "stale":
                    continue
                return Fault("stale", job.outputs[0], f"{need.outputs[0]} is out of date")
            for path in need.outputs:
                if self.checksum(path) != used.get(path.as_posix()):
                    return Fault("stale", job.outputs[0], f"it was made from another {path}")
        return None
