"""The tutorial's own commands, on a tiny model."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs/study.md"


@pytest.mark.slow
def test_the_tutorial(tmp_path, tiny_folder):
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.DOTALL))
    script = script.replace("HuggingFaceTB/SmolLM2-135M-Instruct", str(tiny_folder))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-ec", script], **options)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"Cost: (\d+) shard", done.stdout) == ["2", "2"]
    assert len((tmp_path / "digits/reports/comparison.csv").read_text().splitlines()) == 1 + 2
    assert (tmp_path / "digits/doubt.pdf").read_bytes().startswith(b"%PDF")
