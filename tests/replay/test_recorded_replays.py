import json
from pathlib import Path

import pytest
from support.recording import PLAIN, runs_in

from slipfinder._replay.agent.fresh_values import carried_over, compare

RECORD, BISECT = ("record", "--out", "runs.jsonl"), ("bisect", "runs.jsonl", "--json")


def test_a_slip_is_proved_exported_and_made_a_regression_test(cli, clerk):
    cli(*RECORD, *PLAIN)
    clerk.slips, before = 0.7, len(clerk.requests)
    Path("slips.jsonl").write_text((done := cli(*BISECT, *PLAIN)).out)
    (row,) = done.rows()
    assert (row["verdict"], row["suspect"], row["category"]) == ("slip", 2, "wrong parcel")
    assert row["calls"] == len(clerk.requests) - before
    assert [other["action"] for other in row["others"]] == [row["action"].replace("C41", "C14")]
    causes = json.loads(cli("causes", "slips.jsonl", "--json").out)["causes"]
    assert (causes[0]["name"], "C14" in causes[0]["examples"][0]["reason"]) == (
        "wrong parcel, calling take",
        True,
    )
    cli("export", "slips.jsonl", "--format", "pairs", "--out", "pairs.jsonl")
    (pair,) = runs_in("pairs.jsonl")
    assert ("C14" in str(pair["chosen"][0]), "C41" in str(pair["rejected"][0])) == (True, True)

    clerk.slips, before = 1, len(clerk.requests)
    for out, change in (("before", ()), ("after", ("--careful",))):
        cli("record", "--from", "slips.jsonl", "--trials", 2, "--out", out, *PLAIN, *change)
    outcomes = [[run["passed"] for run in runs_in(out)] for out in ("before", "after")]
    assert (outcomes, len(clerk.requests) - before) == ([[False] * 2, [True] * 2], 4 * 2)


def test_a_replay_that_is_not_faithful_proves_nothing_and_costs_nothing(cli, clerk, monkeypatch):
    monkeypatch.setenv("ALSO", " 3 are left.")
    cli(*RECORD, *PLAIN)
    monkeypatch.setenv("ALSO", " 2 are left.")
    clerk.slips = 0
    (row,) = cli(*BISECT, *PLAIN).rows()
    assert (row["verdict"], row["suspect"], row["replays"], row["calls"]) == ("unclear", None, 1, 0)
    assert "3 are left.' became " in row["notes"][-1]
    assert len(clerk.requests) == 3


def test_a_model_that_cannot_do_better_is_rescued_by_a_stronger_one(cli, clerk):
    cli(*RECORD, *PLAIN)
    assert cli(*BISECT, *PLAIN).rows()[0]["verdict"] == "always-fails"
    out = cli("bisect", "runs.jsonl", "--rescue", "strong", *PLAIN).out
    assert "step 2 is the point of no return" in out
    clerk.fails = lambda request: 400
    assert "refuses the requests for 'stronk'" in cli(*BISECT, "--rescue", "stronk", *PLAIN).err


def test_conversations_side_by_side_each_keep_their_position(cli, clerk):
    turn, slips = clerk.turn, iter([1])

    def only_ben_slips(history, request):
        clerk.slips = next(slips, 0.3) if "Ben" in history and "ticket T-" in history else 0
        return turn(history, request)

    clerk.turn = only_ben_slips
    cli(*RECORD, *PLAIN, "--helpers")
    (row,) = cli(*BISECT, "--parallel", 2, *PLAIN, "--helpers").rows()
    assert (row["verdict"], "C41" in row["action"], row["notes"]) == ("slip", True, [])
    assert len({step["agent"] for step in row["steps"]}) == 2


def test_a_recording_needs_its_test_and_a_log_needs_a_replay_command(cli, clerk, write):
    cli(*RECORD, "--test", "false", *PLAIN)
    assert "recorded with --test" in cli(*BISECT, *PLAIN).err
    line = {"verdict": "slip", "recorded": runs_in()[0]}
    assert (
        "recorded with --test" in cli("record", "--from", write([line]), "--out", "b", *PLAIN).err
    )
    assert "needs --replay" in cli("bisect", write([{"steps": ["a"]}]), *PLAIN).err


@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        ("at 9:59:01 in 0.2s", "at 10:00:12 in 12 ms", {"9:59:01": "10:00:12"}),
        ('{"id": 48213}', '{"id": 7}', {"48213": "7"}),
        ("made a3f9c2d1.", "made 77b0e1aa.", {"a3f9c2d1": "77b0e1aa"}),
        ("Sat Jan  2 06:00:01 UTC 2027", "Sun Jan  3 07:00:01 UTC 2027", None),
    ],
)
def test_times_and_fresh_ids_are_no_difference(old, new, values):
    found, difference = compare(old, new)
    assert (difference, values in (None, found)) == ("", True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("price 43", "price 44"),
        ("C41", "C14"),
        ("1234567", "1234568"),
        ("ok", "ok, but"),
        ("passed", "failed"),
    ],
)
def test_anything_else_is(old, new):
    assert compare(old, new)[1]


def test_a_value_is_carried_over_whole_and_never_into_what_is_signed():
    blocks = [{"thinking": "cd /old", "signature": "s"}, {"text": "cd /old/a /older /x/old"}]
    found = json.loads(carried_over(json.dumps({"content": blocks}), {"/old": "/new"}))
    assert found["content"] == [blocks[0], {"text": "cd /new/a /older /x/old"}]


def test_a_run_that_passes_when_it_is_done_again_proves_nothing(cli, clerk):
    cli(*RECORD, "--test", "false", *PLAIN)
    assert (
        "passed when it was done again" in cli("bisect", "runs.jsonl", "--test", "true", *PLAIN).out
    )
