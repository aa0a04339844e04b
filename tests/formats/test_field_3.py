"""Runs in the shapes that today's agents write. Their right results are model-labelled."""

import json
import random
import re
from pathlib import Path

import pytest

import slipfinder
from slipfinder._formats.reading import read_file
from slipfinder._trace.text.steps import text_settings
from slipfinder._trace.trace import Trace

FIELD = Path(__file__).parents[1] / "fixtures/field-3"
LOGS = {
    name: case
    for name, case in json.loads((FIELD / "expected.json").read_text()).items()
    if case["kind"] == "log"
}


@pytest.mark.parametrize("name", LOGS)
def test_a_run_is_read_at_once(cli, name):
    case = LOGS[name]
    rows = cli("locate", FIELD / name, "--json", *case["args"]).rows()
    first, texts = rows[0], [step["text"] for step in rows[0]["steps"]]
    found = {"traces": len(rows), "steps": len(texts), "suspect": first["suspect"]}
    stated = {key: case[key] for key in found if case[key] is not None}
    assert {key: found[key] for key in stated} == stated
    assert first["verdict"] != case["not_verdict"]
    assert case["suspect_contains"] in texts[first["suspect"] - 1]
    assert all(tool in "".join(texts) for tool in case.get("tools", ()))
    assert first["problem"]


def _strings(value, path=()):
    """The place of each text of several words, through JSON that lies in a string too."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(inner, (*path, key))
    elif isinstance(value, str) and value.lstrip()[:1] in ("[", "{") and _is_json(value):
        yield from _strings(json.loads(value), path)
    elif isinstance(value, str):
        yield from (line for line in value.splitlines() if re.fullmatch(r"[\w ,.:*=?]{20,}", line))


def _is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


RUNS = [
    path
    for folder in ("field-2", "field-3")
    for path in FIELD.with_name(folder).glob("run_*.json*")
]


@pytest.mark.parametrize("path", sorted(RUNS), ids=lambda path: path.name)
def test_a_marker_in_each_text_is_found_once(path, tmp_path):
    """A text that the log repeats, as spans repeat their history, gets the same marker
    each time.
    """
    text, rng = path.read_text(), random.Random(0)
    documents = [text] if _is_json(text) else text.splitlines()
    said = {line for each in documents if _is_json(each) for line in _strings(json.loads(each))}
    whole = [line for line in sorted(said) if sum(line in other for other in said) == 1]
    markers = {line: f"zq{rng.getrandbits(40):x}" for line in whole if line.count(" ") > 2}
    for line, marker in markers.items():
        text = text.replace(line, line.replace(" ", f" {marker} ", 1))
    (marked := tmp_path / path.name).write_text(text)
    traces = [
        trace
        for _, trace in read_file(marked, text_settings("auto", None))
        if isinstance(trace, Trace)
    ]
    for line, marker in markers.items():
        counts = [_shown(trace).count(marker) for trace in traces]
        assert max(counts, default=1) == 1 or (not any(counts) and traces[0].left_out), line


def _shown(trace):
    turns = [text for step in trace.steps for text in (step.context, step.text)]
    # A result names its call by the start of the call's arguments.
    parts = [re.sub(r"(?m)^\w+\(.*\) gave: ", "", text) for text in (*turns, trace.after)]
    return "\n".join([trace.problem, trace.tools, *parts])


def test_a_run_saved_from_a_terminal_reads_like_a_plain_one(cli, write):
    lines = (FIELD / "run_react_text.txt").read_text().splitlines()
    plain, coloured = (
        cli(
            "locate",
            write("\n".join(map(form.format, lines)), "a.txt"),
            "--check",
            "facts",
            "--json",
        ).out
        for form in ("{}", "\x1b[32;1m{}\x1b[0m")
    )
    assert json.loads(plain)["is_run"]
    assert coloured == plain


ASK = {"role": "user", "content": "What is the bill?"}
CALLS = {"tool_calls": [{"id": "a", "function": {"name": "price", "arguments": "{}"}}]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "38"}
FALSE = "So 14 * 38 = 522."


def located(*messages):
    return slipfinder.locate({"messages": [ASK, *messages]}, checks=["arithmetic"]).to_dict()


@pytest.mark.parametrize(
    ("role", "steps"),
    [("customer_service_agent", 2), ("ResponseWriter", 2), ("user_proxy", 2), ("toolResult", 1)],
)
def test_a_role_that_no_spec_has_is_an_agents_name(role, steps):
    found = located({"role": "planner", **CALLS}, RESULT, {"role": role, "content": FALSE})
    assert len(found["steps"]) == steps


@pytest.mark.parametrize(
    "beside",
    [
        {"thinking_blocks": [{"type": "thinking", "thinking": FALSE}]},
        {"reasoning_details": [{"type": "reasoning.text", "text": FALSE}]},
        {"reasoning": FALSE, "reasoning_details": [{"type": "reasoning.text", "text": FALSE}]},
    ],
)
def test_thinking_in_blocks_is_read_once(beside):
    (step,) = located({"role": "assistant", **CALLS, **beside}, RESULT)["steps"]
    assert step["text"].count(FALSE) == 1


def test_a_part_of_an_unknown_type_leaves_a_doubt_without_any_prose():
    turn = {"role": "assistant", "content": [{"type": "calc", "expr": "1+1=3"}], **CALLS}
    assert "'calc'" in located(turn, RESULT)["doubts"][0]


def test_a_vercel_tool_may_have_any_name_and_return_zero():
    call = {"type": "tool-getResult", "toolCallId": "y", "state": "output-available"}
    parts = [call | {"input": {"q": 1}, "output": 0}, {"type": "text", "text": FALSE}]
    first, second = located({"role": "assistant", "parts": parts})["steps"]
    assert (list(first["calls"]), second["context"][-1]) == (["getResult"], "0")


@pytest.mark.parametrize("call", ["<function=price></function>", "price\n<arg_key>k</arg_key>"])
def test_a_call_in_xml_has_its_name(call):
    turn = {"role": "assistant", "content": f"<tool_call>{call}</tool_call>"}
    assert list(located(turn, RESULT)["steps"][0]["calls"]) == ["price"]


def test_each_of_codexs_turns_ends_a_step(cli, write):
    said = {"type": "item.completed", "item": {"id": "i", "type": "agent_message", "text": FALSE}}
    turn = [{"type": "turn.started"}, said, {"type": "turn.completed"}]
    path = write([{"type": "thread.started"}, *turn, *turn])
    assert len(cli("locate", path, "--check", "arithmetic", "--json").rows()[0]["steps"]) == 2


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("run_autogen.json", '"models_usage"', '"absent"'),
        ("run_autogen.json", '"source": "quoter"', '"source": "user_support_agent"'),
        ("run_gemini_cli.json", '"result":', '"absent":'),
    ],
)
def test_a_variation_keeps_its_steps_and_results(cli, write, name, old, new):
    text = (FIELD / name).read_text()
    assert old in text
    (row,) = cli(
        "locate", write(text.replace(old, new), name), *LOGS[name]["args"], "--json"
    ).rows()
    assert (len(row["steps"]), "A tray is 38" in row["steps"][1]["context"]) == (3, True)


def test_openhands_keeps_thinking_and_what_skills_add(cli, write):
    events = json.loads((FIELD / "run_openhands_events.json").read_text())
    for event in events:
        event["extended_content"] = [{"type": "text", "text": "A skill says so."}]
        event["thinking_blocks"] = [{"type": "thinking", "thinking": "I think so."}]
    out = cli("locate", write(json.dumps(events), "a.json"), "--check", "facts", "--json").out
    assert ("A skill says so." in out, "I think so." in out) == (True, True)
