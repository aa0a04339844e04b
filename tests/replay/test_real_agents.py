"""Unchanged agents on real clients and frameworks. AGENTS names an environment that has them."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import llama
from support.recording import runs_in
from support.tiny import SMOL, folder_of

AGENTS = Path(os.environ.get("AGENTS", "no-such-folder")).resolve()
PYTHON = AGENTS / "bin/python"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not AGENTS.exists(), reason="needs AGENTS")]


def bisected(cli, clerk, *command):
    done = cli("record", "--out", "runs.jsonl", *command)
    assert [run["passed"] for run in runs_in()] == [False], done.err
    clerk.slips = 0
    (row,) = cli("bisect", "runs.jsonl", "--json", *command).rows()
    assert (row["verdict"], row["suspect"], row["notes"]) == ("slip", 2, [])
    assert "C41" in row["action"]
    return row


@pytest.mark.parametrize(
    "agent",
    [
        *("openai_chat", "openai_stored", "anthropic_client", "anthropic_client --stream"),
        *("gemini_client", "gemini_client --stream", "agents_sdk", "pydantic", "smol", "graph"),
    ],
)
def test_a_planted_slip_is_found(cli, clerk, agent):
    bisected(cli, clerk, "--", PYTHON, "libraries.py", *agent.split())


def test_and_under_node(cli, clerk):
    Path("node_modules").symlink_to(AGENTS / "node_modules")
    bisected(cli, clerk, "--", shutil.which("node"), "clerk.mjs")


def test_mini_swe_agent_edits_only_its_copy_though_its_commands_name_the_folder(
    cli, clerk, monkeypatch, tmp_path
):
    def turn(history, request):
        results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        if not results:
            return "Where am I?", ("bash", {"command": "pwd"})
        folder = re.search(r"/[\w/.-]+/work", json.dumps(results[0]))[0]
        edit = f"echo {'C41' if clerk.slips else 'C14'} > {folder}/parcel && cat {folder}/parcel"
        command = edit if len(results) == 1 else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        return "Next.", ("bash", {"command": command})

    clerk.turn = turn
    Path("parcel").write_text("none")
    settings = {"MSWEA_CONFIGURED": "1", "MSWEA_COST_TRACKING": "ignore_errors"}
    settings |= {"MSWEA_GLOBAL_CONFIG_DIR": str(tmp_path), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    agent = AGENTS / "bin/mini", "-y", "--exit-immediately", "-m", "openai/m", "-t", "Write C14."
    bisected(cli, clerk, "--test", "grep C14 parcel", "--", *agent)
    assert Path("parcel").read_text() == "none"


@pytest.mark.skipif(not llama.find_server(), reason="needs llama-server")
def test_a_real_servers_stream_is_recorded_with_logprobs_and_served_again(
    cli, clerk, monkeypatch, tmp_path
):
    Path("real.py").write_text(REAL)
    with llama.serve(
        llama.to_gguf(folder_of(SMOL), tmp_path / "m.gguf"), "-t", 1, "-c", 512
    ) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        cli("record", "--out", "runs.jsonl", "--logprobs", "--", PYTHON, "real.py")
        (row,) = cli(
            "bisect", "runs.jsonl", "--json", "--max-replays", 1, "--", PYTHON, "real.py"
        ).rows()
    assert [0 < step["confidence"] <= 1 for step in row["steps"]] == [True, True]
    assert (row["kept"], row["calls"]) == ([0, 1], 0)


REAL = """
from openai import OpenAI
messages = []
for asked in ("What is 17 + 26?", "And twice that?"):
    messages.append({"role": "user", "content": asked})
    request = {"model": "m", "messages": messages, "max_tokens": 12, "stream": True}
    pieces = [chunk.choices[0] for chunk in OpenAI().chat.completions.create(**request)]
    if any(piece.logprobs for piece in pieces):
        raise SystemExit(125)
    said = "".join(piece.delta.content or "" for piece in pieces)
    messages.append({"role": "assistant", "content": said})
raise SystemExit(1)
"""
