"""A folder with the test agents, and the scripted model that they call."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.provider import Clerk, provider

PLAIN = "--", sys.executable, "-S", "plain.py"


@pytest.fixture
def clerk(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("agents"), tmp_path / "work"))
    with provider(model := Clerk()) as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield model


def runs_in(path="runs.jsonl"):
    return list(map(json.loads, Path(path).read_text().splitlines()))
