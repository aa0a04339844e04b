"""The outcomes of a search that is under way, so that it can go on after an interruption.

It holds hashes and outcomes, and nothing that was said. It is deleted when the search ends.
"""

import json
from contextlib import suppress
from pathlib import Path
from threading import Lock

from slipfinder._errors import check_version


class Journal:
    def __init__(self, path: Path, resumes: bool = True) -> None:
        """Unless it `resumes`, it drops what an earlier search left, and stores nothing."""
        self._path, self._stores, self._lock = path, resumes, Lock()
        self.earlier: dict[str, bool] = {}  # by the request's hash
        if not resumes:
            self.delete()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(json.JSONDecodeError):  # a kill can cut the last line
                entry = json.loads(line)
                check_version(entry["version"], 1, path)
                self.earlier[entry["request"]] = entry["passed"]

    def add(self, request: str, passed: bool) -> None:
        if not self._stores:
            return
        line = json.dumps({"version": 1, "request": request, "passed": passed})
        with self._lock, suppress(OSError):  # the search itself does not need it
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"\n{line}")

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()
