"""Serve a GGUF file with a real Ollama, on loopback, as the model `m`."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from support.llama import QUIET, free_port, wait_for


def find_ollama():
    return os.environ.get("OLLAMA") or shutil.which("ollama")


@contextmanager
def serve(gguf, home):
    host = f"127.0.0.1:{free_port()}"
    env = os.environ | {"HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    (home / "Modelfile").write_text(f"FROM {gguf}\nPARAMETER num_thread 1\nPARAMETER num_ctx 512\n")
    with subprocess.Popen([find_ollama(), "serve"], env=env, **QUIET) as server:
        try:
            wait_for(f"http://{host}/api/version", server)
            subprocess.run([find_ollama(), "create", "m"], cwd=home, env=env, check=True, **QUIET)
            yield f"http://{host}/v1"
        finally:
            server.terminate()  # so that it stops its runner too
