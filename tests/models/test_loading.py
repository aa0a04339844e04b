import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from support.tiny import load_local

from slipfinder._errors import SlipfinderError


def fetch_error(tmp_path, **env):
    code = "from slipfinder._models.hub import LocalSettings, fetch; "
    code += "fetch(LocalSettings(name='some/model', revision='a' * 40))"
    env = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), **env}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (403, "GatedRepo", "it is gated"),
        (404, "RepoNotFound", "no such model"),
        (404, "RevisionNotFound", "has no revision"),
    ],
)
def test_a_hub_that_refuses(tmp_path, status, code, message):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        error = fetch_error(tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
        hub.shutdown()
    assert "SlipfinderError: model 'some/model'" in error
    assert message in error


def test_no_network(tmp_path):
    assert "check the network" in fetch_error(tmp_path, HF_HUB_OFFLINE="1")


def test_pickled_weights_are_not_loaded(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "model")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(SlipfinderError, match="safetensors"):
        load_local(str(folder))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_cuda_without_one(tiny_folder):
    with pytest.raises(SlipfinderError, match=r"'cuda', but torch .* finds none"):
        load_local(str(tiny_folder), device="cuda")
