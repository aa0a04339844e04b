"""Whether a job's stored result can be used. Only content decides, never a time stamp."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import Literal, NamedTuple

from slipfinder._files import sha256
from slipfinder._study.job import AnyJob
from slipfinder._study.store.records import files_in, read_record, recorded_files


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
        self.own_fault = cache(self._own_fault)
        self.fault = cache(self._fault)

    def made(self, job: AnyJob) -> dict[str, str | None]:
        """The checksum of each file of the job's that is there."""
        return {path.as_posix(): self.checksum(path) for path in files_in(job.outputs)}

    def _own_fault(self, job: AnyJob) -> Fault | None:
        record = self.record(job.record)
        if record is None:
            if job.outputs[0].exists():
                return Fault("missing", job.record, "the result has no readable record")
            return Fault("missing", job.outputs[0], "not computed with these settings and code")
        if record["key"] != job.key:
            what = "its code" if record["code"] != job.code else "a setting or an earlier stage"
            return Fault("stale", job.outputs[0], f"{what} has changed")
        if record["ran"].get("skipped") and any(
            gate.key not in record["ran"].get("gates", ()) for gate in job.gates
        ):
            return Fault("stale", job.outputs[0], "it was skipped for another analysis")
        for path in recorded_files(job, record):
            if (found := self.checksum(path)) is None:
                return Fault("missing", path, "it was recorded, but is gone")
            if found != record["outputs"].get(path.as_posix()):
                return Fault("altered", path, "its checksum is not the recorded one")
        return None

    def direct_fault(self, job: AnyJob) -> Fault | None:
        """A fault of its own, or an input that is sound but not the one that it read."""
        if fault := self.own_fault(job):
            return fault
        used = (self.record(job.record) or {})["inputs"]
        for need in filterfalse(self.own_fault, _rests_on(job)):
            for path, checksum in self.made(need).items():
                if checksum != used.get(path):
                    return Fault("stale", job.outputs[0], f"it was made from another {path}")
        return None

    def _fault(self, job: AnyJob) -> Fault | None:
        if fault := self.direct_fault(job):
            return fault
        for need in _rests_on(job):
            # Lost chains come back byte for byte, which spares the decode.
            if (fault := self.fault(need)) and (need.stage != "chains" or fault.kind == "stale"):
                return Fault("stale", job.outputs[0], f"{need.outputs[0]} is out of date")
        return None


def _rests_on(job: AnyJob) -> list[AnyJob]:
    """The jobs whose very bytes it depends on. For a shard, the key of an analysis is enough."""
    is_shard = job.params.layout.is_shard
    return [need for need in job.needs if need.params.layout.is_shard or not is_shard]
