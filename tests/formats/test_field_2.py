"""Logs and sums in the shapes of public files. Their right results are model-labelled."""

import json
import re
import shlex
from pathlib import Path

import pytest

FIELD = Path(__file__).parents[1] / "fixtures/field-2"
CASES = json.loads((FIELD / "expected.json").read_text())


def of_kind(kind):
    return [name for name, case in CASES.items() if case["kind"] == kind]


@pytest.mark.parametrize("name", of_kind("log"))
def test_a_log_is_read_at_once_or_as_its_refusal_suggests(cli, name):
    case = CASES[name]
    done = cli("locate", FIELD / name, "--json", *case["args"])
    if case["traces"] == 0:
        assert (done.status, done.out) == (2, "")
        assert case["error_contains"] in done.err
        return
    if suggested := re.search(r"as in (--field .*)", done.err):
        done = cli("locate", FIELD / name, "--json", *case["args"], *shlex.split(suggested[1]))
    rows = done.judged()
    first, texts = rows[0], [step["text"] for step in rows[0]["steps"]]
    found = {"traces": len(rows), "steps": len(texts), "suspect": first["suspect"]}
    stated = {key: case[key] for key in found if case[key] is not None}
    assert {key: found[key] for key in stated} == stated
    assert first["verdict"] != case["not_verdict"]
    if case["suspect"] is None:
        assert case["suspect_contains"] in texts[first["suspect"] - 1]
    assert all(tool in "".join(texts) for tool in case.get("tools", ()))
    if name.startswith("run_"):
        assert re.match(r"\d+ crates of \d+ \w+ arrive", first["problem"])
        assert len(set(texts)) == len(texts)
        assert not any("Old shelf note" in text for text in texts)


@pytest.mark.parametrize("name", of_kind("arithmetic"))
def test_only_false_sums_raise_an_alarm(cli, name):
    rows = cli("locate", FIELD / name, "--json", "--check", "arithmetic").rows()
    given = map(json.loads, (FIELD / name).read_text().splitlines())
    alarms = {row["id"]: row["suspect"] if row["verdict"] == "slip" else None for row in rows}
    assert alarms == {row["id"]: row["false_step"] for row in given}


def test_a_sum_that_is_worked_in_bracketed_pieces(cli):
    path = FIELD.with_name("field-3") / "arithmetic_bracketed_piece.jsonl"
    rows = cli("locate", path, "--json", "--check", "arithmetic").rows()
    assert [row["verdict"] == "slip" for row in rows] == [False, False, True]
