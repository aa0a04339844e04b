"""File checksums, remembered for as long as a file is provably untouched."""

import time
from contextlib import suppress
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import read_json, sha256, write_json

_MEMORY = Path(".snakemake/slipfinder/checksums.json")
_CLOCK_TICK_NS = 2 * 10**9  # a change this soon after another may leave the same time stamp


class Checksums:
    """`sha256` for planning, which must not read gigabytes of logits and weights each time."""

    def __init__(self) -> None:
        self._known: dict[str, list[str | None]] = {}
        self._changed = False
        with suppress(SlipfinderError, KeyError):
            self._known = read_json(_MEMORY)["files"]

    def __call__(self, path: Path) -> str | None:
        if not path.is_file():
            return None
        stat = path.stat()
        # Unlike the modification time, the change time cannot be set back.
        stamp = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        seen, checksum = self._known.get(str(path), (None, None))
        if seen != stamp:
            checksum = sha256(path)
            if time.time_ns() - stat.st_ctime_ns > _CLOCK_TICK_NS:
                self._known[str(path)], self._changed = [stamp, checksum], True
        return checksum

    def save(self) -> None:
        if self._changed:
            with suppress(SlipfinderError):  # a read-only folder only costs time
                write_json(_MEMORY, {"version": 1, "files": self._known}, indent=None)
            self._changed = False
