"""The servers that a job starts for its models, by `model.serve`."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._keeper import kept
from slipfinder._models.settings import ServedSettings
from slipfinder._study.job import AnyJob

_HOST = "127.0.0.1"
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD")
Start = Callable[[ServedSettings], tuple[str, Json]]  # gives the URL, and what to record
_LAST_LINES, _LAST_BYTES = 15, 4000
_GRACE = 10  # seconds, for a server to give back its GPUs in good order
# Where vLLM, llama.cpp, SGLang and Ollama say what they are.
_VERSIONS = {
    "version": "version",
    "props": "build_info",
    "server_info": "version",
    "api/version": "version",
}


@contextmanager
def servers(job: AnyJob) -> Iterator[Start]:
    """Each starts when its model is first needed, and all stop at the end."""
    running: dict[str | None, _Server] = {}

    def start(settings: ServedSettings) -> tuple[str, Json]:
        if settings.serve not in running:
            log = Path("logs", job.stage, f"{job.name}.server-{len(running) + 1}.log")
            running[settings.serve] = stack.enter_context(_serving(settings, log))
            running[settings.serve].wait(job.compute.timeout)
        server = running[settings.serve]
        facts = {"command": settings.serve, "version": server.version(), "log": str(server.log)}
        return f"{server.address}/v1", {"server": facts}

    with ExitStack() as stack:
        yield start


class _Server:
    def __init__(self, process: "subprocess.Popen[bytes]", port: int, log: Path, key: str) -> None:
        self.process, self.log, self._key = process, log, key
        self.address = f"http://{_HOST}:{port}"

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._is_ready():
            if self.process.poll() is not None:
                raise SlipfinderError("model.serve: the server never became ready")
            if time.monotonic() > deadline:
                raise SlipfinderError(
                    f"model.serve: the server is not ready after {seconds:g} s; "
                    f"raise compute.timeout. {self.last_words()}"
                )
            time.sleep(0.2)

    def version(self) -> str | None:
        for path, key in _VERSIONS.items():
            with suppress(ValueError, LookupError, TypeError):
                return str(json.loads(self._get(path)[1])[key])
        return None

    def last_words(self) -> str:
        with self.log.open("rb") as file:
            file.seek(max(0, self.log.stat().st_size - _LAST_BYTES))
            text = file.read().decode(errors="replace")
        # It has our whole environment, and may have printed some of that.
        for name, value in os.environ.items():
            if value.strip() == self._key != "" or (_SECRET.search(name) and len(value) > 7):
                text = text.replace(value.strip(), "[key]")
        return "\n".join([f"The end of {self.log}:", *text.splitlines()[-_LAST_LINES:]])

    def _is_ready(self) -> bool:
        """Some list their models while they still load them, so their health counts first."""
        status, _ = self._get("health")
        return (self._get("v1/models")[0] if status == 404 else status) in (200, 401)

    def _get(self, path: str) -> tuple[int | None, bytes]:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        request = urllib.request.Request(f"{self.address}/{path}", headers=headers)
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                return response.status, response.read()
        except HTTPError as error:
            return error.code, b""
        except (OSError, HTTPException):
            return None, b""


@contextmanager
def _serving(settings: ServedSettings, log: Path) -> Iterator[_Server]:
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = shlex.split(str(settings.serve).replace("{port}", str(port)))
    if not shutil.which(command[0]):
        raise SlipfinderError(f"model.serve: there is no program '{command[0]}' on this node")
    if not urllib.request.proxy_bypass(_HOST):  # a cluster's proxy cannot reach this node's own
        exempt = urllib.request.getproxies().get("no")
        os.environ["no_proxy"] = f"{exempt},{_HOST}" if exempt else _HOST
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("ab") as output,
        kept(command, subprocess.DEVNULL, output, output, grace=_GRACE) as process,
    ):
        server = _Server(process, port, log, os.environ.get(settings.key_env or "", "").strip())
        try:
            yield server
        except SlipfinderError as error:
            if (status := process.poll()) is None:
                raise
            death = f"The server ended with status {status}. {server.last_words()}"
            raise SlipfinderError(f"{error}\n{death}") from None
