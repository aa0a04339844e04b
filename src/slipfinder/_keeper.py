"""Run a user's command so that neither it nor any child of it outlives us.

It runs under a keeper: this file, in a process of its own. The keeper waits on a pipe, which the
system closes however we end, and then stops the command's whole family.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_ADOPT_ORPHANS = 36  # Linux's PR_SET_CHILD_SUBREAPER
CANNOT_START = 127  # as a shell has it


@contextmanager
def kept(
    command: list[str],
    stdin: Any,
    stdout: Any,
    stderr: Any,
    grace: float = 0,
    folder: Any = None,
    env: Any = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Yield the keeper, whose status is the command's. To clean up, it gets `grace` seconds."""
    theirs, ours = os.pipe()
    words = [sys.executable, "-I", "-S", __file__, str(theirs), str(grace), *command]
    streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "cwd": folder, "env": env}
    # In a session of its own, so that it outlives a kill of our group, and cleans up.
    with subprocess.Popen(words, **streams, pass_fds=[theirs], start_new_session=True) as keeper:
        os.close(theirs)
        try:
            yield keeper
        finally:
            os.close(ours)
            keeper.wait()  # which `with` would cut short after Ctrl-C


def _keep(pipe: int, grace: float, command: list[str]) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(1))
    if sys.platform == "linux":  # so that a child which leaves the group comes back to us
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1)
    try:
        process = subprocess.Popen(command, process_group=0)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_START
    try:
        while not ends_within(process, 1, pipe):
            pass
    finally:
        _stop_family(process, grace)
    status = process.returncode
    return status if status >= 0 else 128 - status  # as a shell reports a signal


def ends_within(process: "subprocess.Popen[bytes]", seconds: float, *pipes: int) -> bool:
    """Whether it ends, or a pipe is closed. On Linux, that is known the moment it happens."""
    if process.poll() is not None:
        return True
    try:
        ending = os.pidfd_open(process.pid)
    except (AttributeError, OSError):
        return bool(select.select(pipes, [], [], min(seconds, 0.005))[0])
    try:
        watcher = select.poll()
        for descriptor in (ending, *pipes):
            watcher.register(descriptor, select.POLLIN)
        return bool(watcher.poll(1000 * seconds))
    finally:
        os.close(ending)


def _stop_family(process: "subprocess.Popen[bytes]", grace: float) -> None:
    """Ask all of the command's processes to end, and kill those that are left after `grace`."""
    deadline = time.monotonic() + grace
    _signal_group(process.pid, signal.SIGTERM)
    asked = set[int]()
    while time.monotonic() < deadline and (process.poll() is None or _has_orphans()):
        for orphan in set(_children()) - asked - {process.pid}:
            asked.add(orphan)
            if os.getpgid(orphan) != process.pid:
                os.kill(orphan, signal.SIGTERM)
        time.sleep(0.01)
    _signal_group(process.pid, signal.SIGKILL)
    process.wait()
    while _has_orphans() and (orphans := _children()):
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _has_orphans() -> bool:
    """Reap those that have ended, and say whether any still runs."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _children() -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(status.parent.name))
    return found


if __name__ == "__main__":
    sys.exit(_keep(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]))
