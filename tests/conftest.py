import json
import logging
import os
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from slipfinder._cli.app import main
from slipfinder._report.style import _STYLE

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
LONGEST = ("test_slurm.py", "test_freshness.py", "test_mixed_use.py", "test_dvc.py")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(scope="session", autouse=True)
def _quick_pdfs():
    """Embedding TrueType is half of a report's time. Tests that start a real command still do."""
    _STYLE["pdf.fonttype"] = 3


@pytest.fixture(autouse=True)
def _own_replies(tmp_path_factory, monkeypatch):
    """No test reuses another's replies, or the user's. The hub's cache stays where it is."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*arguments):
        with warnings.catch_warnings(), pytest.raises(SystemExit) as exit:  # noqa: PT012
            warnings.simplefilter("default", UserWarning)
            main([str(argument) for argument in arguments])
        logging.getLogger().handlers.clear()
        out, err = capsys.readouterr()

        def rows():
            return [json.loads(line) for line in out.splitlines()]

        def judged():
            return [row for row in rows() if row["steps"]]

        status = exit.value.code or 0
        return SimpleNamespace(status=status, out=out, err=err, rows=rows, judged=judged)

    return run


@pytest.fixture
def write(tmp_path):
    """Put records, text or bytes in a file."""

    def make(content, name="input.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture
def critic(cli, write):
    """Run a command with the critic on a server, by default on twelve records."""
    from support.hosted import ROWS

    def run(url, *options, command="locate", rows=ROWS):
        served = "--check", "critic", "--model", "m", "--url", url
        return cli(command, write(rows), *served, "--json", *options)

    return run


@pytest.fixture(scope="session")
def data():
    """Outside data, by its path under SLIPFINDER_DATA."""

    def find(name):
        path = Path(os.environ.get("SLIPFINDER_DATA", "/nonexistent"), name)
        if not path.exists():
            pytest.skip(f"set SLIPFINDER_DATA to a folder that holds {name}")
        return path

    return find


@pytest.fixture(scope="session")
def smol():
    from support.tiny import SMOL

    from slipfinder._models.models import for_one_call
    from slipfinder._models.settings import LocalSettings

    return for_one_call().get(LocalSettings(**SMOL)).backend


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    from support.tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny", "llama")


pytest_plugins = ["support.recording", "support.browser"]
