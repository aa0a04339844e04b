"""A format is known by its own marks, or named."""

import json

import pytest

import slipfinder

SUM = "First 2 + 2 = 4.\nThen 4 * 3 = 13."
CHECKED = "--json", "--check", "arithmetic"
OWN = """
class Diary:
    def matches(self, record):
        return "diary" in record

    def read(self, record):
        return {"id": record["day"], "steps": record["diary"].split("|")}
"""


def test_a_label_beside_a_solution_is_no_index_of_a_step(cli, write):
    (row,) = cli("locate", write([{"solution": SUM, "label": 1}]), *CHECKED).rows()
    assert "first_error" not in row


@pytest.mark.parametrize(
    "own",
    [
        {"choices": ["a", "b"]},
        {"choices": [{"text": "a", "label": "A"}]},
        {"output": [1, 2]},
        {"error": "none"},
    ],
)
def test_a_users_own_keys_are_not_taken_for_a_providers(cli, write, own):
    (row,) = cli("locate", write([{"solution": SUM, **own}]), *CHECKED).rows()
    assert (row["verdict"], row["suspect"]) == ("slip", 2)


def test_two_formats_marks_are_refused_until_one_is_named(cli, write):
    reply = {"choices": [{"message": {"content": SUM}}], "suspect": 1, "steps": []}
    done = cli("locate", path := write([reply]), *CHECKED)
    assert done.status == 2
    assert all(word in done.err for word in ("'openai'", "'located'", "--format", "--field"))
    assert cli("locate", path, *CHECKED, "--format", "openai").rows()[0]["suspect"] == 2
    assert "did you mean 'openai'" in cli("locate", path, "--format", "opnai").err


def test_a_users_own_format(cli, write, tmp_path, monkeypatch):
    (tmp_path / "diaries.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    path = write([{"day": "monday", "diary": SUM.replace("\n", "|")}, {"other": 1}])
    done = cli("locate", path, *CHECKED, "--format", "diaries:Diary")
    assert [(row["id"], row["suspect"]) for row in done.judged()] == [("monday", 2)]
    assert ":2: 'diaries:Diary' does not match it" in done.err


def _run(turns):
    messages = [{"role": "user", "content": "Count."}]
    for n in range(1, turns + 1):
        call = {"id": f"c{n}", "function": {"name": "count", "arguments": "{}"}}
        text = "So 4 * 3 = 13." if n == 70 else f"Turn {n}.\n" + "Words go on here. " * 20
        messages.append({"role": "assistant", "content": text, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": f"result {n}."})
    return {"messages": messages}


def test_openhands_events_without_their_optional_keys():
    said = {"source": "user", "llm_message": {"content": "Go."}}
    acted = {"tool_name": "edit", "action": {"path": "a.py"}}
    kinds = {
        "MessageEvent": said,
        "ActionEvent": acted,
        "AgentErrorEvent": {"action_id": "1", "error": "No room."},
    }
    events = [{"kind": kind, "id": "1", "timestamp": "", **own} for kind, own in kinds.items()]
    found = slipfinder.locate({"events": events}, checks=["arithmetic"])
    assert (found.problem, found.steps[0].text, found.doubts) == (
        "Go.",
        'edit({"path": "a.py"})',
        [],
    )
    assert "No room." in found.after


def test_a_result_that_the_agent_made_up_is_part_of_its_step():
    run = _run(2)
    run["messages"][1]["content"] = "<tool_response>made up</tool_response> So it is 4."
    first, _ = slipfinder.locate(run, checks=["arithmetic"]).steps
    assert "made up" in first.text


def test_a_long_run_shows_the_suspect_with_its_source_and_a_line_for_each_other_turn(cli, write):
    out = cli("locate", write([_run(150)]), "--check", "arithmetic").out
    assert 150 < len(out.splitlines()) < 200
    assert "source: message 139" in out
    assert ("result 69." in out, "result 20." in out, "Turn 20." in out) == (True, False, True)


def test_every_run_of_tau_bench_is_a_run_with_its_outcome(cli, data):
    path = data("agents/tau-airline.jsonl")
    given = [json.loads(line) for line in path.read_text().splitlines()]
    rows = cli("locate", path, *CHECKED).rows()
    turns = [sum(each["role"] == "assistant" for each in run["traj"]) for run in given]
    assert [len(row["steps"]) for row in rows] == turns
    assert [row["passed"] for row in rows] == [run["reward"] >= 1 for run in given]
