from pathlib import Path

import psutil
import pytest


@pytest.fixture
def _no_model_is_left(tmp_path):
    yield
    for process in psutil.process_iter(["cwd", "cmdline"]):
        is_ours = Path(process.info["cwd"] or "/").is_relative_to(tmp_path)
        if is_ours and "model.py" in process.info["cmdline"]:
            process.kill()
