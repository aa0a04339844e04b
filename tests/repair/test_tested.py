"""Repair against a test, on a scripted model whose slips are known."""

import json
import shlex
import sys
import time
from pathlib import Path

import pytest
from support import teller
from support.dag import run_study
from support.hosted import Hosted, critique
from support.server import scripted

import slipfinder
from slipfinder._command import CommandTest
from slipfinder._files import read_json
from slipfinder._models.settings import BACKENDS
from slipfinder._repair.search import openings, result_of
from slipfinder._study.store.tables import read_traces
from slipfinder._trace.trace import Step, Token

TELLER = {"name": "m", "backend": "teller"}
STORIES = {"model": TELLER, "task": "stories", "depths": [4], "chains_per_depth": 60}
POLICIES = ["tested", "tested-random", "tested-restart", "tested-true"]
WRONG = {"problem": "How many?", "steps": ["3 * 4 = 12", "oops: 12 + 5 = 18", "The answer is 18."]}


@pytest.mark.slow
def test_a_study_counts_what_each_fix_costs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(BACKENDS, "teller", teller.__name__)
    run_study(STORIES, "report", repair={"policies": [*POLICIES, "vote-3"], "tokens": 150})
    metrics = json.loads(Path("reports/metrics.json").read_text())["a"]
    traces = read_traces(Path("results/traces/a.parquet"))
    wrong = {trace.id: trace for trace in traces if not trace.label.answer_correct}
    assert (metrics["tested"]["wrong"], set(metrics["repair"])) == (len(wrong), {"none", "vote-3"})

    shards = [read_json(path).get("chains", {}) for path in Path("results/redone").glob("*.json")]
    rows = {n: by for shard in shards for n, by in shard.items() if by.get("tested")}
    assert rows.keys() == wrong.keys()
    for policy in POLICIES:
        own = {name: by[policy] for name, by in rows.items()}
        fixed = [name for name, result in own.items() if result["fixed"]]
        assert all(slipfinder.grade(own[n]["solution"], wrong[n].label.reference) for n in fixed)
        assert max(result["written"] for result in own.values()) <= 150
        per_fix = sum(result["written"] for result in own.values()) / len(fixed)
        assert metrics["tested"]["policies"][policy]["written_per_fix"]["value"] == pytest.approx(
            per_fix
        )
    assert all(
        {*by["tested-true"]["starts"]} == {wrong[n].label.first_error} for n, by in rows.items()
    )
    assert all({*by["tested-restart"]["starts"]} == {1} for by in rows.values())
    assert "saw the known answers" in Path("reports/report.md").read_text()


def repaired(hosted, record=WRONG, **options):
    with scripted(hosted) as url:
        model = {"name": "m", "url": url}
        return slipfinder.repair(record, model=model, checks=["critic"], max_tokens=700, **options)


def writing(text):
    return Hosted(lambda body: critique(body) if "response_format" in body else text)


def test_a_solution_that_passes_costs_nothing():
    found = repaired(hosted := Hosted(), accept=lambda text: "18" in text)
    assert (found.accepted, found.tokens, hosted.answered, hosted.refused) == (False, 0, [], [])


def test_a_hosted_model_is_told_in_words_what_was_wrong():
    hosted = writing("12 + 5 = 17\nThe answer is 17.")
    found = repaired(hosted, WRONG | {"key": 17}, fields={"answer": "key"})
    assert (found.accepted, found.answer, found.saw_answer) == (True, "17", True)
    assert found.text.startswith("3 * 4 = 12")
    assert "It says oops." in hosted.answered[-1]["messages"][-1]["content"]


def test_the_old_text_stands_when_the_budget_is_spent_and_nothing_is_tested_twice():
    tested = []
    found = repaired(writing("The answer is 3."), accept=tested.append)
    assert (found.accepted, found.answer) == (False, "18")
    assert found.verdict != "clean"
    assert "no redo passes" in found.reason
    assert 1 < len(tested) == len(set(tested))


def test_a_command_gets_the_solution_on_stdin(cli, write):
    test = shlex.join([sys.executable, "-c", "import sys; sys.exit('17' not in sys.stdin.read())"])
    file = write([WRONG | {"id": "a"}, WRONG | {"id": "b", "steps": ["$(exit 1) 17"]}])
    with scripted(hosted := writing("The answer is 17.")) as url:
        command = "repair", file, "--model", "m", "--url", url, "--check", "critic", "--json"
        missing = cli(*command, "--accept", "no-such-program --flag")
        assert (missing.status, hosted.answered, hosted.refused) == (2, [], [])
        rows = cli(*command, "--accept", test, "--max-tokens", "700").rows()
    assert [(row["id"], row["accepted"]) for row in rows] == [("a", True), ("b", False)]
    assert json.dumps(rows[1]).count("passes the test") == 1


def test_a_command_that_hangs_cannot_tell_and_is_stopped_with_all_its_children(tmp_path):
    script = f"setsid sh -c 'sleep 1; touch {tmp_path}/late' & sleep 30"
    assert CommandTest(shlex.join(["sh", "-c", script]), seconds=0.3)("x" * 10**6) is None
    time.sleep(1.2)
    assert not (tmp_path / "late").exists()


def accepting(cli, write, command):
    record = {"problem": "How many?", "steps": ["2 + 2 = 5"], "confidences": [0.1]}
    with scripted(hosted := Hosted(lambda body: "2 + 2 = 4")) as url:
        served = "--model", "m", "--url", url, "--max-tokens", 700
        return cli("repair", write([record] * 2), *served, "--accept", command, "--json"), hosted


def test_a_test_that_cannot_tell_replaces_nothing(cli, write):
    done, hosted = accepting(cli, write, "sh -c 'grep -q 4 || kill -9 $$'")
    assert [(row["accepted"], row["verdict"]) for row in done.rows()] == [(False, "unclear")] * 2
    assert not hosted.answered


@pytest.mark.parametrize(
    "command", ["python3 absent.py", "python3 -c 'import absent'", "sh -c absent"]
)
def test_a_test_that_cannot_start_stops_the_command(cli, write, command):
    done, hosted = accepting(cli, write, command)
    assert (done.status, "absent" in done.err.partition("It printed:")[2], hosted.answered) == (
        2,
        True,
        [],
    )


def test_what_a_failing_test_printed_is_shown_once(cli, write):
    done, _ = accepting(cli, write, "sh -c 'echo wanted $(cat); exit 1'")
    assert (done.status, done.err.count("wanted")) == (0, 1)


@pytest.mark.parametrize(
    ("one", "other", "is_repeat"),
    [
        ("She has 3 + 4 = 7 pens.", "So 4 + 3 = 7.", True),
        ("3 + 4 = 7", "3 - 4 = 1", False),
        ("Tom is a cat.", "tom is a cat", True),
    ],
)
def test_a_repeat_is_the_same_result_in_any_words(one, other, is_repeat):
    assert (result_of(one) == result_of(other)) == is_repeat


def test_a_redo_first_leaves_the_step_out_and_then_tries_its_rivals():
    sign = Token(" +", 0.6, ((" -", 0.3), (" *", 0.001)))
    step = Step("40 + 4 = 44", weakest=sign, tokens=(Token("40", 1), sign, Token(" 4 = 44", 1)))
    assert list(openings(step, Step("She sells 2: 44 - 2 = 42"))) == ["She sells 2:", "40 -"]
    assert list(openings(step, Step("Then 44 - 2 = 42"))) == ["Then", "40 -"]
    assert list(openings(step, None)) == ["40 -"]
