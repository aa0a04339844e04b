"""On several cores, `locate` says what it says on one."""

import json
import os
import subprocess
import sys

import pytest
from support.responses import chat

RUN = """
import sys
from slipfinder._cli import app, cores
cores.LARGE, cores._SHARE, cores._cores = 0, 3000, lambda: int(sys.argv[1])
begin = cores._begin
cores._begin = lambda work: (begin(work), open("shared", "w").close())
app.main(sys.argv[2:])
"""
pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def sums(number):
    return json.dumps({"id": number, "steps": [f"{number} + 1 = {number + number % 2}."]})


def message(role, text):
    return json.dumps({"role": role, "content": text})


def chunk(text, finish=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
    return json.dumps({"id": "s", "object": "chat.completion.chunk", "choices": [choice]})


PLAIN = [*map(sums, range(100)), json.dumps(chat())]
LOGS = {
    "faults": [*PLAIN, "", '{"broken": ', '{"no": "work"}', *PLAIN],
    "a run in lines": [*PLAIN, message("user", "Add."), message("assistant", "1 + 1 = 3"), *PLAIN],
    "a stream": [*PLAIN, chunk("1 + 1"), sums(7), chunk(" = 3", "stop"), *PLAIN],
    "a cut array": [*PLAIN, '[{"id": 1, ', *PLAIN],
    "an event's field": [*PLAIN, "id: 7", *PLAIN],
    "one value": json.dumps({"steps": ["1 + 1 = 3"]}, indent=1).splitlines(),
}


@pytest.mark.parametrize("name", LOGS)
def test_the_output_the_messages_and_the_page_are_the_same(name, tmp_path):
    (tmp_path / "log.jsonl").write_text("\n".join(LOGS[name]))

    def said(cores):
        words = "locate", "log.jsonl", "--check", "arithmetic", "--json", "--html", "page.html"
        command = sys.executable, "-c", RUN, str(cores), *words
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (tmp_path / "shared").exists() == (cores > 1 and name != "one value")
        return done.returncode, done.stdout, done.stderr, (tmp_path / "page.html").read_text()

    assert said(1) == said(3)


def test_a_killed_worker_is_an_error_and_no_hang(tmp_path):
    (tmp_path / "log.jsonl").write_text("\n".join(PLAIN))
    dying = RUN.replace(
        "app.main", "import os; cores._Work.alone = lambda *_: os._exit(9)\napp.main"
    )
    command = sys.executable, "-c", dying, "2", "locate", "log.jsonl", "--check", "arithmetic"
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "a worker was killed" in done.stderr) == (2, True)
