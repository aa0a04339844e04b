"""The light install, from its wheel, in a fresh environment."""

import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from support.responses import TEXT, chat
from support.server import scripted
from support.simulate import records, simulate

ROOT = Path(__file__).parents[2]


def test_it_is_the_same_release_with_fewer_dependencies():
    paths = ROOT / "pyproject.toml", ROOT / "light/pyproject.toml"
    whole, light = (tomllib.loads(path.read_text())["project"] for path in paths)
    assert light["version"] == f"{whole['version']}+light"
    assert set(light["dependencies"]) < set(whole["dependencies"])


@pytest.mark.slow
@pytest.mark.usefixtures("_no_model_is_left")
def test_logs_and_servers_work_and_the_rest_says_what_to_install(tmp_path, write):
    def run(*command, status=0):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    venv.create(env := tmp_path / "env", with_pip=True)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT / "light")
    (wheel,), command = tmp_path.glob("*.whl"), env / "bin/slipfinder"
    run(env / "bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", wheel)
    log, labelled = write([chat()]), write(records(simulate(80, 0)), "labelled.jsonl")
    assert "slip: redo from step 2" in run(command, "locate", log, "--html", "page.html")
    run(command, "calibrate", labelled, "--out", "fit.json")
    run(command, "evaluate", labelled, "--calibration", "fit.json")
    with scripted(lambda _: (200, chat("The answer is 1/2."))) as url:
        assert "accepted" in run(command, "repair", log, "--model=m", "--problem=p", "--url", url)
    shutil.copytree(ROOT / "examples/shop", tmp_path / "shop")
    serve = "cd shop; export OPENAI_BASE_URL=$(python model.py); sed -n 7p tasks.jsonl > one"
    record = "slipfinder record --tasks one --out runs.jsonl -- python agent.py"
    assert "Runs in runs.jsonl: 1 " in run("sh", "-c", f"PATH={env}/bin:$PATH; {serve}; {record}")
    assert int(run("du", "-sm", env).split()[0]) < 400
    text = write(TEXT, "solution.txt")
    for lacking in (
        ("locate", text, "--model=m"),
        ("init", "a"),
        ("evaluate", labelled, "--out=b"),
    ):
        assert "run 'pip install .'" in run(command, *lacking, status=2)
