"""What a replay is handed, and what is made of the messages that it gives back."""

import json
import sys

import pytest

import slipfinder

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def requests_for(record):
    """One request for each number of kept steps."""
    asked = {}
    slipfinder.bisect(record, replay=lambda request: asked.update({request["keep"]: request}))
    slipfinder.bisect(record, replay=lambda request: not asked.update({request["keep"]: request}))
    return asked


def chat(zone):
    call = {"id": "c", "type": "function", "function": {"name": "fee", "arguments": zone}}
    return [
        {"role": "system", "content": "Be brief.\n"},
        {"role": "user", "content": [{"type": "text", "text": " What is it? \n"}, IMAGE]},
        {"role": "assistant", "content": "Let me see.\n\n", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "12\n"},
        {"role": "assistant", "content": "It is 12. "},
    ]


def items(zone):
    return [
        {"role": "user", "content": "What is it?"},
        {"role": "assistant", "content": "First this."},
        {"type": "function_call", "call_id": "a", "name": "stock", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "9"},
        {"role": "assistant", "content": "Now the fee."},
        {"type": "function_call", "call_id": "b", "name": "fee", "arguments": zone},
        {"type": "function_call_output", "call_id": "b", "output": "12"},
        {"role": "assistant", "content": "It is 12."},
    ]


def test_chat_messages_are_handed_over_as_they_are_with_their_cut():
    asked = requests_for({"messages": (messages := chat("{}"))})
    assert {keep: each["cut"] for keep, each in asked.items()} == {0: 2, 1: 4, 2: 5}
    assert all(each["messages"] == messages[: each["cut"]] for each in asked.values())


def test_another_format_keeps_its_images_and_its_white_space():
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"},
    }
    use = {"type": "tool_use", "id": "c", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [image]}
    messages = [
        {"role": "user", "content": [image, {"type": "text", "text": "What is it? \n"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "Let me see.\n"}, use]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "A cat."},
    ]
    user, agent, tool, shown = requests_for({"messages": messages})[1]["messages"]
    assert user["content"] == [IMAGE, {"type": "text", "text": "What is it? \n"}]
    assert (agent["content"], tool["tool_call_id"]) == ("Let me see.\n", "c")
    assert shown == {"role": "user", "content": [IMAGE]}


def test_a_single_reply_keeps_its_system_prompt():
    opening = chat("")[:2]
    reply = {"role": "assistant", "content": "Step 1: a.\nStep 2: b."}
    assert requests_for({"messages": [*opening, reply]})[0]["messages"] == opening


def bisected(returned):
    def replay(request):
        return {"passed": request["keep"] < 2, "messages": returned}

    return slipfinder.bisect({"messages": items('{"zone": "south"}')}, replay=replay)


def test_a_passing_replay_may_answer_in_the_records_own_format():
    repair = bisected(items('{"zone": "north"}')).repair
    assert repair.step == 'Now the fee.\nfee({"zone": "north"})'
    assert [each["role"] for each in repair.chosen] == ["assistant", "tool", "assistant"]


@pytest.mark.parametrize("returned", [items('{"zone": "south"}'), items("{}")[:1], ["no message"]])
def test_a_passing_replay_that_does_not_branch_off_is_named(returned):
    found = bisected(returned)
    assert (found.repair, "No passing replay is shown" in found.notes[0]) == (None, True)


def test_an_infinite_number_in_a_replays_messages_gives_valid_json(cli, write):
    messages = chat('{"zone": "north"}')
    messages[-1]["content"] = [{"type": "text", "text": "It is 9.", "logprob": -float("inf")}]
    script = write(
        "import json, sys\n"
        "passed = json.load(sys.stdin)['keep'] < 1\n"
        f"messages = json.loads({json.dumps(messages)!r})\n"
        "print(json.dumps({'passed': passed, 'messages': messages}))",
        "replay.py",
    )
    path = write([{"messages": chat("{}")}])
    done = cli("bisect", path, "--replay", f"{sys.executable} -S {script}", "--json")
    assert ("Infinity" in done.out, done.rows()[0]["repair"]["keep"]) == (False, 0)
