"""The outcomes of a search that is under way, so that it can go on after an interruption.

It holds hashes and outcomes, and nothing that was said. It is deleted when the search ends.
"""

import json
from contextlib import suppress
from pathlib import Path
from threading import Lock

from slipfinder._errors import check_version
from slipfinder._replay.evidence import Seen


class Journal:
    def __init__(self, path: Path, resumes: bool = True) -> None:
        """Unless it `resumes`, it drops what an earlier search left, and stores nothing."""
        self._path, self._stores, self._lock = path, resumes, Lock()
        self._earlier: dict[str, Seen] = {}  # by the request's hash
        self.reused = 0
        if not resumes:
            self.delete()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(json.JSONDecodeError):  # a kill can cut the last line
                entry = json.loads(line)
                check_version(entry["version"], 1, path)
                self._earlier[entry["request"]] = Seen(**entry["seen"] | {"is_earlier": True})

    def recall(self, request: str) -> Seen | None:
        self.reused += int(request in self._earlier)
        return self._earlier.get(request)

    def add(self, request: str, seen: Seen) -> None:
        if not self._stores:
            return
        line = json.dumps({"version": 1, "request": request, "seen": seen._asdict()})
        with self._lock, suppress(OSError):  # the search itself does not need it
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"\n{line}")

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()
