"""The guides' own commands, as they are written, and each command's help."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest
import typer

from slipfinder._cli.app import app

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(app).commands


PAGES = "README.md", "docs/agents.md", "docs/bisect.md", "docs/logs.md", "docs/record.md"


@pytest.mark.slow
@pytest.mark.usefixtures("_no_model_is_left")
@pytest.mark.parametrize("page", PAGES)
def test_each_command_prints_what_the_guide_shows(page, tmp_path):
    """In a `console` block, each shown line must be in the output. Dots stand for more."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "100",
    }
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    steps = [step.splitlines() for block in blocks for step in re.split(r"(?m)^\$ ", block)[1:]]
    assert steps
    (state := tmp_path / "state").touch()  # the folder and the variables, from one to the next
    for command, *shown in steps:
        line = f". {state}; cd $PWD; {{ {command}\n}} 2>&1 && export -p > {state}"
        options = {"cwd": tmp_path, "env": env, "text": True, "stdout": subprocess.PIPE}
        done = subprocess.run(["sh", "-c", line], **options)
        assert done.returncode == 0, done.stdout
        for piece in "\n".join(shown).split("..."):
            assert " ".join(piece.split()) in " ".join(done.stdout.split())


def options_of(name):
    return {
        flag for option in COMMANDS[name].params for flag in (*option.opts, *option.secondary_opts)
    } | {"--help"}


def test_every_documented_command_has_the_options_that_it_is_shown_with():
    texts = [page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    lines = [
        line
        for text in texts
        for line in re.findall(r"(?m)^(?:\$ )?slipfinder (\w+ -*[\w./-]+ -.*)", text)
    ]
    lines += [
        each.epilog.removeprefix("Example: slipfinder ")
        for each in COMMANDS.values()
        if not each.hidden
    ]
    assert len(lines) > 40
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        own = takewhile(lambda word: word != "--", words)
        assert {word for word in own if word.startswith("--")} <= options_of(name), (name, words)
