import json
import math
import os
import signal
import stat
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from support.provider import KEY
from support.recording import PLAIN, runs_in

from slipfinder._errors import SlipfinderError
from slipfinder._formats.library.recording import tape_of
from slipfinder._replay.agent.tasks import tasks_in

RECORD = "record", "--out", "runs.jsonl"
POST = """
import json, os, sys, urllib.request, urllib.error
def post(messages, url=os.environ["OPENAI_BASE_URL"] + "/chat/completions"):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    try:
        return json.load(urllib.request.urlopen(url, body))["choices"][0]["message"]
    except urllib.error.HTTPError as error:
        return error.code
hello = [{"role": "user", "content": "Hello."}]
"""


def script(code):
    Path("script.py").write_text(POST + code)
    return "--", sys.executable, "-S", "script.py"


def test_every_command_reads_a_recording_with_no_option(cli, clerk):
    clerk.slips = 0.5
    Path("tasks.jsonl").write_bytes(b'\xef\xbb\xbf{"id": "a"}\r\n\r\nFetch it.\r\n')
    done = cli(*RECORD, "--tasks", "tasks.jsonl", "--trials", 3, "--parallel", 2, *PLAIN)
    assert "Used 1,800 tokens in 18 calls" in done.err
    assert sorted(run["id"] for run in runs_in()) == [f"{g}-{n}" for g in "2a" for n in (1, 2, 3)]
    rows = cli("locate", "runs.jsonl", "--json").rows()
    assert {(row["group"], row["problem"]) for row in rows} == {
        ("a", '{"id": "a"}'),
        ("2", "Fetch it."),
    }
    for row in rows:
        assert [step["calls"] for step in row["steps"]] == [["open_ticket"], ["take"], []]
        assert row["passed"] == ("took C14" in row["steps"][2]["context"])
        assert not row["doubts"] + row["left_out"]
    assert json.loads(cli("causes", "runs.jsonl", "--json").out)["runs"] == 6
    assert json.loads(cli("compare", "runs.jsonl", "runs.jsonl", "--json").out)["tasks"] == 2


def test_a_key_reaches_the_provider_and_is_stored_nowhere(cli, clerk, monkeypatch):
    monkeypatch.setenv("ALSO", f" The environment has {KEY}.")
    cli(*RECORD, *PLAIN)
    assert clerk.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY in json.dumps(clerk.requests[-1])
    assert KEY not in Path("runs.jsonl").read_text() + repr(tape_of(runs_in()[0]))
    assert stat.S_IMODE(Path("runs.jsonl").stat().st_mode) == 0o600


@pytest.mark.parametrize("streams", [False, True])
def test_nor_is_one_that_the_model_says_in_pieces(cli, clerk, streams):
    clerk.turn = lambda *_: (f"It is {KEY}.", None)
    code = f"""
import os, urllib.request
body = b'{{"model": "m", "messages": [], "stream": {json.dumps(streams)}}}'
url, key = os.environ["OPENAI_BASE_URL"] + "/chat/completions", os.environ["OPENAI_API_KEY"]
urllib.request.urlopen(urllib.request.Request(url, body, {{"Authorization": key}})).read()
"""
    cli(*RECORD, "--logprobs", "--", sys.executable, "-S", "-c", code)
    (call,) = tape_of(runs_in()[0]).calls
    assert (call.reply.message.spelled(), "secret" in call.reply.body) == ("It is [key].", False)


def test_a_worktree_is_refused_since_a_run_could_commit_to_its_repository(cli, clerk, tmp_path):
    Path(".git").write_text(f"gitdir: {tmp_path}/main/.git/worktrees/work\n")
    assert "run from a plain clone" in cli(*RECORD, *PLAIN).err
    assert not clerk.requests


def test_no_copy_holds_the_file_that_takes_our_output(clerk):
    test = "--test", "test ! -e printed.txt"
    with Path("printed.txt").open("w") as file:
        subprocess.run([sys.executable, "-m", "slipfinder", *RECORD, *test, *PLAIN], stdout=file)
    assert runs_in()[0]["passed"] is True


def test_it_goes_on_after_a_kill_and_never_mixes_or_overwrites(cli, clerk):
    cli(*RECORD, "--trials", 2, *PLAIN)
    first, second = Path("runs.jsonl").read_text().splitlines(keepends=True)
    Path("runs.jsonl").write_text(first + second[:40])
    cli(*RECORD, "--trials", 3, *PLAIN)
    assert ([run["id"] for run in runs_in()], len(clerk.requests)) == (["1-1", "1-2", "1-3"], 12)
    assert Path("runs.jsonl").read_text().startswith(first)
    assert "another task or command" in cli(*RECORD, *PLAIN, "--careful").err
    for mine in ("notes", '{"id": "mine"}', ""):
        Path("mine.jsonl").write_text(mine)
        done = cli("record", "--out", "mine.jsonl", "--", "true")
        assert (done.status, Path("mine.jsonl").read_text()) == (2, mine)


@pytest.mark.parametrize(("status", "passed"), [(503, None), (429, None), (400, False)])
def test_an_outage_is_no_failure_of_the_agent(cli, clerk, status, passed):
    clerk.fails = lambda request: status if len(request["messages"]) > 2 else None
    cli(*RECORD, *PLAIN)
    assert runs_in()[0]["passed"] is passed


def test_a_retry_is_no_turn_and_a_title_is_none(cli, clerk):
    clerk.fails = lambda request: 503 if len(clerk.requests) == 3 else None
    clerk.lingers = 0.3  # so the retry ends first
    cli(*RECORD, *PLAIN, "--title")
    (row,) = cli("locate", "runs.jsonl", "--json").rows()
    assert (row["passed"], len(row["steps"]), len(clerk.requests)) == (False, 3, 5)
    assert "side call" in row["left_out"][0]


def test_it_stops_if_no_call_arrives_or_none_is_answered(cli, clerk):
    done = cli(*RECORD, "--trials", 9, "--", "echo", "hello")
    assert (done.status, "OPENAI_BASE_URL" in done.err, "hello" in done.err) == (2, True, True)
    clerk.fails = lambda request: 401
    assert "status 401" in cli(*RECORD, *PLAIN).err
    assert not Path("runs.jsonl").exists()


def test_the_token_limit_holds_across_runs(cli, clerk):
    done = cli(*RECORD, "--trials", 30, "--parallel", 3, "--token-limit", 6000, *PLAIN)
    assert (done.status, "limit of 6,000" in done.err) == (2, True)
    assert 300 <= 100 * len(clerk.requests) <= 6000
    assert all(len(tape_of(run).calls) == 3 for run in runs_in())


def test_logprobs_give_each_turn_the_confidence_of_its_calls_and_the_agent_sees_none(cli, clerk):
    cli(*RECORD, "--logprobs", *PLAIN)
    (row,) = cli("locate", "runs.jsonl", "--json").rows()
    found = [step["confidence"] for step in row["steps"][:2]]
    assert found == pytest.approx([1, math.exp(-1)], abs=0.02)
    assert (row["suspect"], row["steps"][1]["weakest"]["text"]) == (2, "C41")


def test_a_server_that_refuses_logprobs_is_asked_once(cli, clerk):
    clerk.fails = lambda request: 403 if request.get("logprobs") else None
    assert "refused to give logprobs" in cli(*RECORD, "--logprobs", *PLAIN).err
    assert (len(clerk.requests), runs_in()[0]["passed"]) == (4, False)


def test_each_run_has_a_fresh_copy_and_the_test_and_the_reset_run_there(cli, clerk, tmp_path):
    Path("data").write_text("x")
    Path("link").symlink_to(Path("data").resolve())
    Path(".venv").mkdir()
    Path(".venv/pyvenv.cfg").touch()
    agent = script(
        "post(hello); open('link', 'a').write('y'); open(sys.argv[1], 'a').write('z'); print(7)"
    )
    test = (
        """sh -c 'test "$(cat data)$(cat "$SLIPFINDER_OUTPUT")" = xyz7 -a -L .venv -a -f reset'"""
    )
    options = "--trials", 2, "--test", test, "--reset", "touch reset"
    cli(*RECORD, *options, *agent, Path("data").resolve())
    assert [run["passed"] for run in runs_in()] == [True, True]
    assert (Path("data").read_text(), Path("reset").exists()) == ("x", False)
    assert not Path(runs_in()[0]["folder"]).parents[1].exists()


@pytest.mark.parametrize("code", ["sys.exit(125)", "import time; time.sleep(60)"])
def test_a_hang_or_125_cannot_tell(cli, clerk, code):
    cli(*RECORD, "--timeout", 2 if "sleep" in code else 60, *script(f"post(hello); {code}"))
    assert runs_in()[0]["passed"] is None


def test_the_proxy_serves_only_its_childs_own_paths(cli, clerk):
    code = """
base = os.environ["OPENAI_BASE_URL"]
assert base.startswith("http://127.0.0.1:")
root, secret, variable = base.rsplit("/", 2)
others = f"{root}/{'0' * 32}/{variable}", f"{root}/{secret}/PATH", f"{base}/%2e%2e"
assert [post(hello, f"{each}/chat/completions") for each in others] == [404] * 3
post(hello)
"""
    cli(*RECORD, *script(code))
    assert (runs_in()[0]["passed"], len(clerk.requests)) == (True, 1)


def test_a_url_in_a_dotenv_file_is_not_overridden_in_silence(cli, clerk, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_BASE")
    Path(".env").write_text("export OPENAI_BASE_URL=http://localhost:8000/v1\n")
    assert ".env sets OPENAI_BASE_URL" in cli(*RECORD, "--", "true").err


def test_a_recording_grows_with_what_was_said(cli, clerk):
    code = """
messages = []
for turn in range(120):
    messages += [{"role": "user", "content": os.urandom(100).hex()}]
    messages += [post([{"role": "system", "content": f"Turn {turn}"}, *messages])]
"""
    cli(*RECORD, *script(code))
    assert Path("runs.jsonl").stat().st_size < 2 * len(json.dumps(clerk.requests[-1]))
    tape = tape_of(runs_in()[0])
    assert [tape.as_sent(call.request) for call in tape.calls] == clerk.requests
    assert [call.parent for call in tape.calls] == [None, *range(119)]


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)]
)
def test_an_interruption_leaves_no_process_and_no_copy(clerk, tmp_path, ending):
    (scratch := tmp_path / "tmp").mkdir()
    agent = script(
        f"open('{tmp_path}/pid', 'w').write(str(os.getpid())); import time; time.sleep(60)"
    )
    listens = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, "-m", "slipfinder", *RECORD, *agent]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(scratch)}, preexec_fn=listens
    ) as ours:
        while not ((pid := tmp_path / "pid").exists() and pid.read_text()):
            assert ours.poll() is None
            time.sleep(0.02)
        assert list(scratch.iterdir())
        ours.send_signal(ending)
    deadline = time.monotonic() + (20 if ending == signal.SIGKILL else 0)
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert (list(scratch.iterdir()), psutil.pid_exists(int(pid.read_text()))) == ([], False)


def test_version_1_opens_and_a_newer_one_is_refused(cli, write):
    path = Path(__file__).parents[1] / "fixtures/v5/recording.jsonl"
    assert len(cli("locate", path, "--json").rows()[0]["steps"]) == 4
    newer = json.loads(path.read_text()) | {"recording_version": 2}
    assert "upgrade slipfinder" in cli("locate", write([newer])).err
    assert "damaged" in cli("locate", write([newer | {"recording_version": 1, "tape": "AAAA"}])).err


def test_tasks_may_be_an_array_or_have_comments_and_a_broken_one_is_refused(tmp_path):
    def read(text):
        (path := tmp_path / "tasks").write_text(text)
        return [(task.group, task.text) for task in tasks_in(path)]

    expected = [("a", '{"id": "a"}\n'), ("2", '{"n": 1}\n')]
    assert read('[\n{"id": "a"},\n{"n": 1}\n]') == expected
    assert read('# mine\n{"id": "a"}\n{"n": 1}') == expected
    assert read("# Add\nSum") == [("1", "# Add\n"), ("2", "Sum\n")]
    with pytest.raises(SlipfinderError, match="tasks:2: not valid JSON"):
        read('{"id": "a"}\n{"n": 1,}')
