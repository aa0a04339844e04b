"""Agents' runs: what becomes a step, what becomes context, and what is said to be left out."""

import json
import math
import random
from pathlib import Path

import pytest

import slipfinder
from slipfinder import SlipfinderError

EXAMPLE = Path(__file__).parents[2] / "examples/run.json"
TASK = {"role": "user", "content": "Count the lamps."}


def located(record, **options):
    return slipfinder.locate(record, checks=["arithmetic"], **options)


def turn(text, *calls, **more):
    made = [{"id": n, "function": {"name": name, "arguments": a}} for n, name, a in calls]
    return {"role": "assistant", "content": text, "tool_calls": made, **more}


def result(call, text):
    return {"role": "tool", "tool_call_id": call, "content": text}


def test_results_find_their_calls_and_are_never_blamed():
    first = turn(None, ("1", "stock", "north"), ("2", "stock", "south"), reasoning_content="Look.")
    second = turn("So 4 + 5 = 9.", ("1", "price", "lamp"))
    messages = [TASK, first, result("2", "2 + 2 = 5"), result("1", "4"), second, result("1", "3")]
    found = located({"traj": messages})
    assert [(step.context, step.text) for step in found.steps] == [
        ("", "<think>Look.</think>\nstock(north)\nstock(south)"),
        ("stock(south) gave: 2 + 2 = 5\n\nstock(north) gave: 4", "So 4 + 5 = 9.\nprice(lamp)"),
    ]
    assert (found.problem, found.verdict, found.agent) == ("Count the lamps.", "unclear", None)
    assert (found.after, found.left_out) == ("price(lamp) gave: 3", [])


@pytest.mark.parametrize("key", ["messages", "Messages", "traj", "output", "steps"])
def test_messages_under_any_key(key):
    messages = [TASK, turn("1 + 1 = 3.", ("1", "stock", "")), result("1", "4"), turn("Done.")]
    shouted = [{name.title(): part for name, part in each.items()} for each in messages]
    for listed in (messages, shouted):
        found = located({key: listed, "trace_id": "t"})
        assert (found.suspect, len(found.steps), found.problem) == (1, 2, TASK["content"])


def test_a_run_whose_last_turn_was_cut_off_says_so():
    response = {"choices": [{"finish_reason": "length", "message": turn("It is")}]}
    messages = [TASK, turn(None, ("1", "count", "")), result("1", "14")]
    assert "cut off" in located({"messages": messages, "response": response}).doubts[0]


def test_a_plain_chat_is_its_last_reply_unless_turns_are_asked_for():
    chat = [TASK, turn("1 + 1 = 3."), {"role": "user", "content": "Again."}, turn("It is 2.")]
    plain, whole = located(chat), located(chat, split="turns")
    assert ([step.text for step in plain.steps], plain.problem) == (["It is 2."], "Again.")
    assert plain.left_out == ["an earlier reply, which --split turns includes"]
    assert (len(whole.steps), whole.suspect, whole.steps[1].context) == (2, 1, "user: Again.")


def test_the_suspect_has_its_agent():
    said = {"Planner": "Add them.", "Computer_terminal": "1 + 1 = 3", "Adder": "4 + 5 = 10."}
    history = [{"role": "user", "name": name, "content": text} for name, text in said.items()]
    found = located({"question": "How many?", "history": history})
    assert (found.suspect, found.agent, len(found.steps)) == (2, "Adder", 2)


def test_logprobs_count_where_a_turn_has_them():
    tokens = [{"token": t, "logprob": math.log(p)} for t, p in (("It is ", 1), ("41", 0.2))]
    response = {"choices": [{"message": turn("It is 41"), "logprobs": {"content": tokens}}]}
    request = {"messages": [TASK, turn(None, ("1", "count", "")), result("1", "14")]}
    found = slipfinder.locate({"request": request, "response": response})
    assert math.isnan(found.steps[0].confidence)
    assert (found.suspect, found.steps[1].confidence) == (2, pytest.approx(0.2))
    assert found.scored == pytest.approx(len("It is 41") / len("count()It is 41"))


@pytest.mark.parametrize("seed", range(12))
def test_spans_give_the_same_run_whatever_history_they_repeat(seed):
    rng, messages, spans = random.Random(seed), [TASK], []
    for number in range(8):  # with few texts, so that it loops
        said = turn(rng.choice(["Look.", "Wait."]), (f"c{number}", "stock", "north"))
        asked = [messages, messages[-1:], [TASK, *messages[1:][-1:]]][seed % 3]
        own = {"input.messages": asked, "output.messages": [said]}
        attributes = {f"gen_ai.{key}": json.dumps(value) for key, value in own.items()}
        attributes["gen_ai.operation.name"] = "chat"
        spans.append({"trace_id": "t", "start_time": number + 1, "attributes": attributes})
        messages = [*messages, said, result(f"c{number}", rng.choice(["busy", "7"]))]
    rng.shuffle(spans)
    expected = [(step.context, step.text) for step in located(messages).steps]
    assert [(step.context, step.text) for step in located(spans).steps] == expected


def test_a_span_that_was_cut_short_is_a_doubt():
    def span(number, asked):
        given = {"input": asked, "output": turn(f"Turn {number}.")}
        return {"traceId": "t", "type": "GENERATION", "startTime": number, **given}

    found = located([span(1, [TASK]), span(2, json.dumps([TASK, TASK])[:30])])
    assert len(found.steps) == 2
    assert "cut short" in found.doubts[0]


def test_a_broken_line_does_not_end_a_transcript(cli, tmp_path):
    lines = [TASK, turn("One.", ("1", "count", "")), result("1", "4"), turn("Two.")]
    texts = [*map(json.dumps, lines[:2]), '{"role": ', *map(json.dumps, lines[2:])]
    (tmp_path / "a.jsonl").write_text("\n".join(texts))
    done = cli("locate", tmp_path / "a.jsonl", "--check", "arithmetic", "--json")
    (row,) = done.rows()
    assert (done.status, "a.jsonl:3" in done.err, len(row["steps"])) == (2, True, 2)
    assert row["left_out"] == ["a line that could not be read"]


def test_a_graph_that_logged_only_its_root_is_read():
    messages = [TASK, turn("One.", ("1", "count", "")), result("1", "4"), turn("Two.")]
    root = {"run_type": "chain", "inputs": {"messages": [TASK]}, "outputs": {"messages": messages}}
    assert len(located(root).steps) == 2


SLIP = "3 * 46 = 148."
BEGUN = [TASK, turn(None, ("1", "price", "")), result("1", "46")]
SERVED = [
    {"type": "server_tool_use", "id": "1", "name": "run", "input": {}},
    {"type": "code_execution_tool_result", "tool_use_id": "1", "content": "1 + 1 = 3"},
    {"type": "text", "text": SLIP},
]
NAMED = {"UserProxy": TASK["content"], "CodeExecutor": "1 + 1 = 3", "Coder": SLIP}


def generation(number, output):
    return {"traceId": "t", "type": "GENERATION", "startTime": number, "input": [TASK]} | output


@pytest.mark.parametrize(
    "record",
    [
        {"messages": BEGUN, "model_output": SLIP},
        {"messages": BEGUN, "response": {"response": SLIP, "done": True, "model": "m"}},
        {"messages": [*BEGUN, turn("So")], "response": {"choices": [{"message": turn(SLIP)}]}},
        {"solution": SLIP, "judge": {"messages": [TASK, turn("1 + 1 = 3")]}},
        {"solution": SLIP, "model": "accounts/some-provider/models/llama-v3p1-70b-instruct"},
        {"output": SLIP, "trace_id": "t", "attributes": {"env": "prod"}},
        [{"role": "user", "name": name, "content": text} for name, text in NAMED.items()],
        [TASK, {"role": "tool_response", "content": "1 + 1 = 3"}, turn(SLIP)],
        [TASK, turn(SERVED)],
        [generation(1, {"output": "Look."}), generation(2, {"output": {"work": SLIP}})],
    ],
)
def test_the_models_own_slip_is_found_and_no_other(record):
    assert located(record).quote == "3 * 46 = 148"


def test_a_saved_label_keeps_its_turns(cli, write):
    (row,) = cli("locate", EXAMPLE, "--check", "arithmetic", "--json").rows()
    saved = write([row | {"first_error": 2}])
    (again,) = cli("locate", saved, "--check", "arithmetic", "--json").rows()
    assert again["steps"] == row["steps"]


def test_the_terminal_shows_the_conversation(cli):
    out = cli("locate", EXAMPLE, "--check", "arithmetic").out
    assert out.index("5 lamps at $46") < out.index("«3 * 46 = 148»") < out.index("refunded $148")


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"chosen": [TASK, turn("a")], "rejected": [TASK, turn("b")]}, "--field messages=chosen"),
        ({"response": "One.\nTwo.", "output": "Three.\nFour."}, "--field text=response"),
        ({"solution": "The reference.", "gpt_try": "One.\nTwo."}, "--field text=gpt_try"),
        ({"pred": "B", "work": "One.\nTwo."}, "--field text=work"),
        ({"a b": [{"said": "One.\nTwo."}]}, """--field 'text="a b"[].said'"""),
    ],
)
def test_where_it_cannot_tell_it_asks(record, words):
    with pytest.raises(SlipfinderError) as refusal:
        located(record)
    assert words in str(refusal.value)


def test_a_path_to_many_texts_gives_many_traces(cli, write):
    rows = [{"q": "First?", "out": "1 + 1 = 2."}, {"q": "Second?", "out": "2 + 2 = 5."}]
    fields = "--field", "text=rows[].out", "--field", "problem=rows[].q"
    path = write([{"rows": rows}])
    found = cli("locate", path, "--check", "arithmetic", "--json", *fields).rows()
    assert [(row["problem"], row["verdict"]) for row in found] == [
        ("First?", "unclear"),
        ("Second?", "slip"),
    ]


def test_an_object_with_slots_is_read():
    class Output:
        __slots__ = ("text",)

        def __init__(self):
            self.text = "2 + 2 = 5."

    assert located({"request_id": "r", "outputs": [Output()]}).verdict == "slip"


def test_bedrocks_stream():
    deltas = [{"reasoningContent": {"text": "2 + 2 = 5."}}, {"text": "It is"}, {"text": " 5."}]
    events = [{"messageStart": {"role": "assistant"}}]
    events += [{"contentBlockDelta": {"delta": delta}} for delta in deltas]
    events += [{"messageStop": {"stopReason": "end_turn"}}, {"metadata": {"usage": {}}}]
    assert [step.text for step in located(events).steps] == ["2 + 2 = 5.", "It is 5."]


def test_a_damaged_archive_is_named(cli, tmp_path):
    (tmp_path / "log.eval").write_text("PK, but no zip")
    done = cli("locate", tmp_path / "log.eval")
    assert (done.status, "log.eval: cannot read it as an Inspect log" in done.err) == (2, True)


def test_who_and_when_by_its_own_labels(data):
    path = data("agents/who-and-when-generated.jsonl")
    rows = list(map(json.loads, path.read_text().splitlines()))
    metrics = slipfinder.evaluate(path, checks=["arithmetic"])
    assert metrics["chains"] == len(rows)
    opens = sum(row["mistake_step"] == "0" for row in rows) / len(rows)
    assert metrics["localization"]["all"]["first"]["always-first"] == pytest.approx(opens, abs=0.01)
    assert 0.3 < metrics["agents"]["always-first"]["value"] < 0.7


@pytest.mark.parametrize(
    ("judge", "found", "clean"),
    [("gpt-5.2-thinking", 0.42, 0.95), ("kimi-k2.5-thinking", 0.32, 0.95)],
)
def test_a_recorded_judge_keeps_its_own_figures(data, judge, found, clean):
    from slipfinder._study.datasets import dataset_path

    data(f"agents/judges/{judge}.jsonl")
    checks = [{"name": "scores", "names": [judge]}]
    metrics = slipfinder.evaluate(dataset_path("agentprocessbench-hotpotqa"), checks=checks)
    figures = [
        metrics["verdicts"]["unfitted"][f"right_on_{k}"]["value"] for k in ("erring", "clean")
    ]
    assert figures == pytest.approx([found, clean], abs=0.006)


@pytest.mark.parametrize(("key", "role"), [("role", "model"), ("type", "ai"), ("from", "gpt")])
def test_too_many_turns_are_refused_before_any_is_read(key, role, monkeypatch):
    monkeypatch.setattr("slipfinder._formats.messages.MOST_STEPS", 2)
    with pytest.raises(slipfinder.SlipfinderError, match="it has 3 turns of an agent"):
        slipfinder.locate({"messages": [{key: role, "content": "Yes."}] * 3})
