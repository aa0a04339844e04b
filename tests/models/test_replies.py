"""The cache of replies, the cost of a command, and a server that is busy or refuses."""

import json
import os
import re
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.hosted import ROWS, Hosted, answered, critique, error
from support.server import scripted

import slipfinder

KEY = "sk-secret-0123456789"


def entries():
    return sorted(Path(os.environ["XDG_CACHE_HOME"], "slipfinder/replies").glob("*/*.json"))


def test_a_reply_is_paid_for_once_by_any_command(critic, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    hosted = Hosted()
    with scripted(hosted) as url:
        first = critic(url)
        assert "Used 8,400 tokens (1,200 read, 7,200 written) in 12 requests" in first.err
        assert critic(url, "--no-cache").out == first.out
    assert len(hosted.answered) == 24
    again = critic(url)  # the server is gone
    assert (again.out, "12 replies were reused" in again.err) == (first.out, True)
    assert critic(url, command="evaluate").status == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in entries()} == {0o600}
    assert stat.S_IMODE(entries()[0].parents[1].stat().st_mode) == 0o700
    assert not any(KEY in path.read_text() for path in entries())


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"finished": true', '"finished": false'),
        lambda text: text.replace('"version": 2', '"version": 3'),
    ],
)
def test_a_damaged_or_newer_entry_is_asked_for_again(critic, damage):
    hosted = Hosted()
    with scripted(hosted) as url:
        first = critic(url, rows=ROWS[:1]).out
        (entry,) = (path for path in entries() if "first_error" in path.read_text())
        entry.write_text(damage(entry.read_text()))
        assert (critic(url, rows=ROWS[:1]).out, len(hosted.answered)) == (first, 2)


def test_python_has_it_only_when_asked_and_options_are_part_of_the_key(tmp_path):
    hosted = Hosted()
    with scripted(hosted) as url:

        def asked(cache=None, **options):
            model = {"name": "m", "url": url, "options": options}
            slipfinder.locate(ROWS[0], model=model, checks=["critic"], cache=cache)
            return len(hosted.answered)

        assert [asked(), asked(), asked(tmp_path), asked(tmp_path)] == [1, 2, 3, 3]
        assert asked(tmp_path, reasoning_effort="low") == 4
    assert (hosted.answered[-1]["reasoning_effort"], entries()) == ("low", [])


def test_every_sampling_setting_is_sent(critic):
    hosted = Hosted()
    with scripted(hosted) as url:
        critic(url, rows=ROWS[:1])
    first = next(body for body in hosted.refused if "messages" in body)
    assert {"temperature", "top_p", "top_k", "min_p", "repetition_penalty", "seed"} <= first.keys()


def test_after_a_bad_key_the_same_command_goes_on(critic):
    hosted, works_for = Hosted(), [5]
    with scripted(
        lambda body: hosted(body) if len(hosted.answered) < works_for[0] else (401, {})
    ) as url:
        failed = critic(url)
        assert (failed.status, "wants a key" in failed.err) == (2, True)
        works_for[0] = 99
        assert len(critic(url).rows()) == len(hosted.answered) == 12


# A shell's background job, as this test may be, passes on that Ctrl-C is ignored.
INTERRUPTIBLE = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("slipfinder", run_name="__main__")
"""


def test_ctrl_c_does_not_wait_for_a_reply_and_loses_none(critic, write):
    hosted, stuck, freed = Hosted(), threading.Event(), threading.Event()

    def answer(body):
        if "Q11" in json.dumps(body) and not freed.is_set():
            stuck.set()
            freed.wait(60)
            return 500, {}
        return hosted(body)

    with scripted(answer) as url:
        command = ["locate", write(ROWS), "--check", "critic", "--model", "m", "--url", url]
        with subprocess.Popen([sys.executable, "-c", INTERRUPTIBLE, *command]) as process:
            assert stuck.wait(60)
            while len(entries()) < 11 and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        freed.set()
        assert len(critic(url).rows()) == len(hosted.answered) == 12


@pytest.mark.parametrize("command", ["locate", "evaluate", "repair"])
def test_a_dry_run_calls_no_model_and_bounds_the_real_one(critic, command):
    hosted = Hosted()
    with scripted(hosted) as url:
        critic(url, rows=ROWS[:2])
        before = len(hosted.answered), len(hosted.refused)
        dry = critic(url, "--dry-run", command=command)
        assert (len(hosted.answered), len(hosted.refused)) == before
        critic(url, command=command)
    assert (dry.status, "Traces: 12." in dry.out, "Already cached: 2." in dry.out) == (
        0,
        True,
        True,
    )
    assert "The first prompt:\n\n[system]\nYou review" in dry.out
    most = int(dry.out.partition("Requests: at most ")[2].partition(",")[0])
    billed = [body for body in hosted.answered[2:] if body["max_completion_tokens"] > 2]
    may_score = 1 + len(ROWS)  # a dry run cannot know that this server scores no text
    assert len(billed) <= most - may_score <= 3 * len(billed)


@pytest.mark.parametrize("counts", [True, False], ids=["with usage", "without"])
def test_a_token_limit_is_never_passed_and_keeps_what_is_done(cli, write, counts):
    billed = []

    def answer(body):
        if "messages" not in body:
            return 404, {}
        read = len(json.dumps(body["messages"])) // 4
        usage = {"prompt_tokens": read, "completion_tokens": body["max_tokens"] if counts else 20}
        billed.append(sum(usage.values()))
        return answered(body, usage=usage if counts else None)

    with scripted(answer) as url:
        command = "locate", write(ROWS), "--check", "{name: critic, max_tokens: 900}", "--json"
        command += "--model", "m", "--url", url
        stopped = cli(*command, "--token-limit", 6000)
        assert (stopped.status, 0 < len(stopped.judged()) < 12, sum(billed) <= 6000) == (
            2,
            True,
            True,
        )
        assert f"{12 - len(stopped.judged())} of 12 traces are not done" in stopped.err
        assert len(cli(*command).rows()) == len(billed) == 12


def test_a_limit_counts_single_tokens_too(cli, write):
    asked = []

    def answer(body):
        asked.append(body)
        top = {"tokens": ["+"], "token_logprobs": [-0.1], "top_logprobs": [{"+": -0.1, "-": -3}]}
        return 200, {"choices": [{"logprobs": top}]}

    file = write([row | {"confidences": [1, 1]} for row in ROWS])
    with scripted(answer) as url:
        check = "--check", "{name: verifier, convention: rlhflow}", "--model", "m", "--url", url
        done = cli("locate", file, *check, "--token-limit", 0)
    assert (done.status, asked) == (2, [])


def test_a_local_model_keeps_to_a_limit(cli, write, tiny_folder):
    done = cli("locate", write(ROWS), "--model", tiny_folder, "--token-limit", 40, "--json")
    used = int(re.search(r"Used (\d+) tokens", done.err)[1])
    assert (done.status, 0 < len(done.judged()) < 12, used <= 40) == (2, True, True)


def test_the_cache_goes_by_what_the_server_says_that_it_has(critic):
    hosted, entry = Hosted(), {"id": "m", "root": "one", "owned_by": "vllm"}
    with scripted(hosted, models=lambda: [entry | {"created": time.time()}]) as url:
        counts = []
        for entry["root"] in ("one", "one", "two", "one"):
            critic(url, rows=ROWS[:1])
            counts.append(len(hosted.answered))
    assert counts == [1, 1, 2, 2]


@pytest.mark.parametrize("said", ["", "I cannot help with that."])
def test_a_reply_that_failed_is_not_kept(critic, said):
    hosted = Hosted(lambda body: said)
    with scripted(hosted) as url:
        assert critic(url, rows=ROWS[1:2]).rows()[0]["verdict"] == "unclear"
        hosted.reply = critique
        assert critic(url, rows=ROWS[1:2]).rows()[0]["verdict"] == "slip"


def test_a_refused_record_is_named_and_the_rest_go_on(critic):
    hosted = Hosted()
    with scripted(lambda b: error(400, "Flagged.") if "Q3" in json.dumps(b) else hosted(b)) as url:
        located, evaluated = critic(url), critic(url, command="evaluate")
    assert (located.status, len(located.judged()), "input.jsonl:4: " in located.err) == (
        2,
        11,
        True,
    )
    assert (json.loads(evaluated.out)["left_out"], "t3 is left out" in evaluated.err) == (1, True)


def test_a_storm_of_429s_is_sat_out(critic):
    hosted, calls = Hosted(), iter(range(10**6))
    with scripted(lambda b: hosted(b) if next(calls) % 9 == 8 else (429, {}), wait="0.001") as url:
        assert len(critic(url, rows=ROWS[:4]).rows()) == 4


def test_a_spent_quota_is_not_waited_for(critic):
    with scripted(lambda _: error(429, "No quota.", code="insufficient_quota")) as url:
        assert "No quota." in critic(url).err


def test_the_timeout_is_the_whole_wait(critic):
    with scripted(lambda _: time.sleep(1) or (200, {})) as url:
        assert "no answer in time (0.05 s)" in critic(url, "--timeout", 0.05).err


def test_repair_works_on_its_records_side_by_side(cli, write):
    together = threading.Barrier(6, timeout=20)  # more than one record's two redos

    def answer(body):
        together.wait()
        return 200, {"choices": [{"message": {"content": "So 4."}, "finish_reason": "stop"}]}

    file = write([{"problem": f"Q{n}", "steps": ["So 3."], "confidences": [0.1]} for n in range(3)])
    with scripted(answer) as url:
        options = "--samples", 2, "--concurrency", 6, "--json"
        rows = cli("repair", file, "--model", "m", "--url", url, *options).rows()
    assert [row["answer"] for row in rows] == ["4"] * 3


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_full_disk_is_no_slip(write, form):
    command = [sys.executable, "-m", "slipfinder", "locate", write([{"confidences": [1]}]), *form]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "error: cannot write the output: No space left on device\n",
    )
