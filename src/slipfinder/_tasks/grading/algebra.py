"""Whether two pieces of LaTeX are equal, by math-verify.

It runs in a process of its own. Its own time limits work only in the main thread, and nothing can
interrupt a huge power.
"""

import atexit
import faulthandler
import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import Any

_SECONDS = 4


class _Worker:
    def __init__(self) -> None:
        self._turn = Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, expected: str, given: str) -> bool | None:
        with self._turn:
            process = self._process or self._start()
            self._process = None  # until it has answered, so that an interruption leaves no reply
            assert process.stdin and process.stdout  # noqa: PT018
            process.stdin.write(json.dumps([expected, given]).encode() + b"\n")
            if not (reply := process.stdout.readline()):
                process.communicate()
                return None
            self._process = process
            return {b"true": True, b"false": False}.get(reply.strip())

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()

    def _start(self) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        process = subprocess.Popen([sys.executable, "-P", __file__], 0, stdin=pipe, stdout=pipe)
        assert process.stdout
        if not process.stdout.readline():
            raise RuntimeError("math-verify did not start")
        return process


@lru_cache
def _worker(process_id: int) -> _Worker:
    """One for each process, since a fork must not share its parent's pipes."""
    worker = _Worker()
    atexit.register(worker.stop)
    return worker


@lru_cache(maxsize=1 << 16)
def are_equal(expected: str, given: str) -> bool | None:
    """Whether two pieces of LaTeX are equal. None if one cannot be read, or it takes too long."""
    return _worker(os.getpid()).ask(expected, given)


def _differ_exactly(expected: Any, given: Any) -> bool:
    """Whether two numbers differ by a share of their size. To math-verify, all tiny ones are 0."""
    with suppress(AttributeError, TypeError, ArithmeticError):
        one, other = (value.doit().evalf(50) for value in (expected, given))
        if one.is_number and other.is_number and (size := max(abs(one), abs(other))) < 1e-3:
            return bool(abs(one - other) > size / 1000)
    return False


def _serve() -> None:
    import logging
    from dataclasses import replace

    from math_verify import LatexExtractionConfig, parse, verify

    logging.disable()
    # Units are gone already, and math-verify would take the end of 8ab for one.
    cleaning = replace(LatexExtractionConfig().normalization_config, units=False)
    latex = [LatexExtractionConfig(normalization_config=cleaning)]
    print("ready", flush=True)
    with open(os.devnull, "w") as nowhere:
        for line in sys.stdin:
            faulthandler.dump_traceback_later(_SECONDS, exit=True, file=nowhere)
            texts = (f"$${text}$$".replace("%", r"\%") for text in json.loads(line))
            expected, given = (
                parse(text, latex, "no_fallback", "first_match", 0) for text in texts
            )
            is_equal = verify(expected, given, timeout_seconds=0, allow_set_relation_comp=True)
            is_equal = is_equal and not _differ_exactly(expected[0], given[0])
            faulthandler.cancel_dump_traceback_later()
            print(json.dumps(is_equal if expected and given else None), flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve()
