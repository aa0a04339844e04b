"""Run a user's command on some text, and use one as the test of a solution."""

import os
import re
import shlex
import shutil
import subprocess
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import IO, NamedTuple

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._formats.files.lines import MOST_CHARACTERS
from slipfinder._keeper import CANNOT_START, ends_within, kept

_MOST_SHOWN = 2000  # bytes, from the end of what it printed
_GRACE = 5  # seconds between SIGTERM and SIGKILL
_KILLED = 128  # and more, as a shell reports a signal
_BROKE = re.compile(r"Error\b|No module named|not found")


class CommandError(SlipfinderError):
    """The command itself is broken, so no other record would fare better."""


class Ended(NamedTuple):
    status: int | None  # None if it ran out of time
    out: str
    printed: str  # the end of its stdout and stderr, to show
    has_read: bool  # any of its stdin


@dataclass(frozen=True)
class Command:
    option: str  # that gave it
    words: list[str]
    seconds: float
    stopped: Event = field(default_factory=Event)  # once set, its runs in all threads end

    @classmethod
    def parse(cls, option: str, line: str, seconds: float) -> "Command":
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise CommandError(f"{option}: {error}") from None
        return cls.of_words(option, words, seconds)

    @classmethod
    def of_words(cls, option: str, words: list[str], seconds: float) -> "Command":
        if not words or not shutil.which(words[0]):
            raise CommandError(f"{option}: there is no program '{''.join(words[:1])}' to run")
        return cls(option, words, seconds)

    def run(
        self, text: str, folder: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Ended:
        """Run it without a shell, with `text` on stdin. Files, unlike pipes, never block."""
        with TemporaryFile(buffering=0) as stdin, TemporaryFile() as out, TemporaryFile() as err:
            stdin.write(text.encode(errors="replace"))
            stdin.seek(0)
            with kept(self.words, stdin, out, err, _GRACE, folder, env) as process:
                status = self._wait(process)
            printed = "\n".join(filter(None, (_end_of(file, _MOST_SHOWN) for file in (out, err))))
            return Ended(status, _end_of(out, MOST_CHARACTERS), printed, stdin.tell() > 0)

    def _wait(self, process: "subprocess.Popen[bytes]") -> int | None:
        deadline = time.monotonic() + self.seconds
        while not self.stopped.is_set() and (left := deadline - time.monotonic()) > 0:
            if ends_within(process, min(left, 0.02)):
                return process.wait()
        return None

    def broke(self, ended: Ended, how: str) -> CommandError:
        printed = f"It printed:\n{ended.printed}" if ended.printed else "It printed nothing."
        return CommandError(f"{self.option}: '{shlex.join(self.words)}' {how}. {printed}")


def _end_of(file: IO[bytes], most: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - most))
    return file.read().decode(errors="replace").strip()


class CommandTest:
    """`--accept`: status 0 passes a solution. A timeout or a signal means that it cannot tell."""

    def __init__(self, line: str, seconds: float = 60) -> None:
        self.command, self._has_shown = Command.parse("--accept", line, seconds), False

    def __call__(self, solution: str) -> bool | None:
        ended = self.command.run(solution)
        if ended.status is None or ended.status > _KILLED:
            return None
        if ended.status and _could_not_start(ended):
            raise self.command.broke(ended, f"ended with status {ended.status} before it judged")
        if ended.status and ended.printed and not self._has_shown:
            self._has_shown = True
            message = f"--accept printed this at its first failure:\n{ended.printed}"
            warnings.warn(message, SlipfinderWarning, stacklevel=1)
        return ended.status == 0


def _could_not_start(ended: Ended) -> bool:
    """A shell says so by its status. Another program complains before it has read the solution."""
    if ended.status in (CANNOT_START - 1, CANNOT_START):
        return True
    is_complaint = ended.status != 1 or bool(_BROKE.search(ended.printed))
    return not ended.has_read and bool(ended.printed) and is_complaint
