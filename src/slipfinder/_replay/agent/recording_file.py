"""The file that `record` adds its runs to. Only its owner can read it."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from slipfinder._errors import SlipfinderError, check_version
from slipfinder._files import Json
from slipfinder._formats.library.recording import VERSION, is_recording

_OPENING = b'{"id": '


class RecordingFile:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self.runs: dict[str, Json] = {}  # by id, without their tapes
        whole = 0
        for number, line in enumerate(file, 1):
            if run := self._run_in(line, f"{path}:{number}"):
                self.runs[run["id"]] = run | {"tape": None}
            whole += len(line) if run or not line.strip() else 0
        file.truncate(whole)
        file.seek(max(whole - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.write(b"\n")

    def add(self, run: Json) -> None:
        self._file.write(f"{json.dumps(run)}\n".encode())
        self._file.flush()
        self.runs[run["id"]] = run | {"tape": None}

    def _run_in(self, line: bytes, place: str) -> Json | None:
        """None for a blank line, and for a last one that a kill cut short."""
        with suppress(ValueError, RecursionError):
            if is_recording(run := json.loads(line)) and "id" in run:
                check_version(run["recording_version"], VERSION, place)
                return dict(run)
        is_ours = bool(self.runs) or b'"recording_version"' in line
        if line.strip() and (
            line.endswith(b"\n") or not (is_ours and line.startswith(_OPENING[: len(line)]))
        ):
            raise SlipfinderError(f"{place}: it is no run of a recording; name another --out")
        return None


@contextmanager
def recording_file(path: Path) -> Iterator[RecordingFile]:
    path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not path.exists()
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if not path.is_file():
            raise SlipfinderError(f"{path}: a recording has to be an ordinary file")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SlipfinderError(f"{path}: another command is recording into it") from None
        file.seek(0)
        recording = RecordingFile(path, file)
        os.fchmod(file.fileno(), 0o600)
        try:
            yield recording
        finally:
            if is_new and not recording.runs:
                path.unlink()
