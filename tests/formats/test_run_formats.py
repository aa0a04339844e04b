"""Each maker's format of a run, in small samples that are shaped after its spec."""

import json
import zipfile

import pytest

import slipfinder

SLIP = "3 * 46 = 148."
TASK = {"role": "user", "content": "Count the lamps."}
CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "price"}}]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "46"}
BEGUN = [TASK, CALL, RESULT]
WHOLE = [("", "price()"), ("price() gave: 46", SLIP)]
THOUGHT = f"So {SLIP}"
ENCODED = "QUJD" * 100


def located(record):
    return slipfinder.locate(record, checks=["arithmetic"])


def steps(record):
    return [(step.context, step.text) for step in located(record).steps]


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


def text(words, **more):
    return {"type": "text", "text": words, **more}


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (
            said(None, tool_calls=[{"type": "custom", "custom": {"name": "sh", "input": "ls"}}]),
            "ls",
        ),
        ({"type": "apply_patch_call", "call_id": "1", "operation": {"diff": "+a"}}, "+a"),
        (said([{"type": "server_tool_call", "server_tool_call": {"code": "1/2"}}]), "1/2"),
        (said([{"text": None, "executable_code": {"code": "1/2"}}]), "1/2"),
        (
            said(
                [{"type": "tool_use", "name": "price", "input": {}}, {"type": "web_search_call"}],
                tool_calls=[{"name": "price", "args": {"of": "lamp"}}],
            ),
            'web_search_call()\nprice({"of": "lamp"})',
        ),
    ],
)
def test_a_call_keeps_its_arguments(call, shown):
    assert shown in steps([TASK, call, RESULT, said(SLIP)])[0][1]


@pytest.mark.parametrize(
    ("served", "shown"),
    [
        ([{"type": "code_interpreter_call", "outputs": [{"logs": "46"}]}], "46"),
        ([{"type": "file_search_call", "results": [{"text": "46"}]}], "46"),
        ([{"type": "mcp_call", "output": None, "error": "closed"}], "Error: closed"),
        ([{"type": "image_generation_call", "result": ENCODED}], "(an image)"),
        ([{"type": "tool_use", "name": "search", "result": "46"}], "46"),
        ([{"type": "server_tool_call_response", "server_tool_call_response": {"n": 46}}], "46"),
        ([{"code_execution_result": {"output": "46"}}], "46"),
        ([{"toolResult": {"content": [{"video": {"bytes": ENCODED}}]}}], '"(encoded data)"'),
        ([{"functionResponse": {"response": {"type": "note", "text": "a", "n": 46}}}], "46"),
    ],
)
def test_what_a_servers_tool_gave_is_context(served, shown):
    context, last = steps([TASK, said([text("Look."), *served, text(SLIP)])])[-1]
    assert (shown in context, last) == (True, SLIP)


@pytest.mark.parametrize(
    "last",
    [
        said([text("3 * 46 = "), text("148", citations=[{"cited_text": "148"}]), text(".")]),
        said([{"text": "3 * 46"}, {"citationsContent": {"content": [{"text": " = 148."}]}}]),
        said([{"guardContent": {"text": {"text": SLIP}}}]),
        said(None, refusal=SLIP),
        said(None, audio={"transcript": SLIP}),
        said({"work": SLIP}),
        said("", additional_kwargs={"reasoning": {"summary": [text(THOUGHT)]}}),
        said([{"type": "reasoning_content", "reasoning_content": {"text": THOUGHT}}]),
        said([{"type": "reasoning", "reasoning": ENCODED, "redacted": True, "summary": THOUGHT}]),
    ],
)
def test_a_turns_words_are_read_wherever_they_are(last):
    assert located([*BEGUN, last]).quote == "3 * 46 = 148"


def inspected(messages, output, **more):
    sample = {"id": 1, "epoch": 1, "input": "", "messages": messages, **more}
    return {"eval": {}, "samples": [sample | {"output": {"choices": [output]}}]}


@pytest.mark.parametrize(
    "answer",
    [
        {"response": {"output": [said(SLIP)], "incomplete_details": {"reason": "max_tokens"}}},
        {"response": {"candidates": [{"content": said(SLIP), "finishReason": "MAX_TOKENS"}]}},
        {"modelOutput": {"output": {"message": said(SLIP)}, "stopReason": "max_tokens"}},
        {"result": {"type": "succeeded", "message": said(SLIP, stop_reason="max_tokens")}},
        {"response": said(SLIP, response_metadata={"finish_reason": "length"})},
    ],
)
def test_a_response_is_the_last_turn_and_says_that_it_was_cut_off(answer):
    record = {"messages": BEGUN, **answer}
    assert (steps(record), "cut off" in located(record).doubts[0]) == (WHOLE, True)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"response": {"candidates": [{"finishReason": "SAFETY"}]}}, "no message was found"),
        ({"response": None, "error": {"message": "expired"}}, "which failed: expired"),
    ],
)
def test_a_missing_response_is_named(answer, words):
    assert words in located({"messages": BEGUN, **answer}).left_out[0]


def test_an_image_in_a_plain_chat_is_named():
    asked = {"role": "user", "content": [text("Count."), {"type": "image_url"}]}
    assert located([asked, said(SLIP)]).left_out == ["a part of the kind 'image_url'"]


def test_code_that_gemini_ran_is_named():
    parts = [{"executableCode": {"code": "1/2"}}, {"text": SLIP}]
    response = {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
    assert "its tool calls" in located(response).left_out[0]


def test_inspects_output_is_no_further_turn():
    output = {"message": said("Before an edit.", id="a"), "stop_reason": "max_tokens"}
    events = [{"event": "model", "output": {"choices": [{"message": said("Right.", id="b")}]}}]
    log = inspected([*BEGUN, said(SLIP, id="a")], output, events=events)
    found = located(log)
    assert (steps(log), "cut off" in found.doubts[0]) == (WHOLE, True)
    assert "only its events hold" in found.left_out[0]


def test_inspects_chunks_are_not_taken_for_samples(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        archive.writestr("samples/1_epoch_1/sample.json", "{}")
        archive.writestr("samples/1_epoch_1/messages/0.json", json.dumps(BEGUN))
        archive.writestr("samples/2_epoch_1.json", json.dumps({"messages": BEGUN}))
    done = cli("locate", tmp_path / "log.eval", "--check", "arithmetic", "--json")
    assert (done.status, len(done.rows()), done.err.count("in chunks")) == (2, 1, 1)


def test_atifs_subagents_work_between_a_call_and_its_result():
    def trajectory(name, *own, **more):
        return {"schema_version": "ATIF-v1.7", "agent": {"name": name}, "steps": [*own], **more}

    references = [{"trajectory_id": "a"}, {"trajectory_path": "b.json"}]
    asks = {"source": "agent", "message": "Ask."}
    result = {"source_call_id": "1", "content": "148", "subagent_trajectory_ref": references}
    calls = [{"tool_call_id": "1", "function_name": "ask", "arguments": ""}]
    copied, slips = asks | {"is_copied_context": True}, {"source": "agent", "message": SLIP}
    found = located(
        trajectory(
            "lead",
            asks | {"tool_calls": calls, "observation": {"results": [result]}},
            {"source": "agent", "message": "Done."},
            subagent_trajectories=[trajectory("adder", copied, slips, trajectory_id="a")],
            continued_trajectory_ref="c.json",
        )
    )
    assert (found.suspect, found.agent) == (2, "adder")
    assert [step.context for step in found.steps] == ["", "", "ask() gave: 148"]
    assert found.left_out == ["a subagent's run: b.json", "the rest of the run, in c.json"]


CHAT = {"gen_ai.operation.name": "chat"}
MESSAGES = {
    "gen_ai.input.messages": json.dumps(BEGUN),
    "gen_ai.output.messages": json.dumps([said(SLIP)]),
}
DOTTED = {
    "llm.input_messages": [
        {"message.role": "user", "message.content": "Count the lamps."},
        {"message.role": "assistant", "message.tool_calls": [{"tool_call.function.name": "price"}]},
        {"message.role": "tool", "message.content": "46"},
    ],
    "llm.output_messages": [{"message.role": "assistant", "message.content": SLIP}],
}
TAGS = [{"key": key, "value": value} for key, value in MESSAGES.items()]
TAGS += [{"key": "gen_ai.operation.name", "value": "chat"}]
TYPED = [{"key": tag["key"], "value": {"stringValue": tag["value"]}} for tag in TAGS]
OTLP = {"traceId": "t", "spanId": "1", "startTimeUnixNano": "1"}
DEFINED = {"role": "tool", "content": {"type": "function", "function": {"name": "price"}}}


def span(start, attributes, **more):
    return {"trace_id": "t", "span_id": start, "start_time": start, "attributes": attributes} | more


def observation(start, asked, output, kind="GENERATION", **more):
    given = {"input": asked, "output": output, **more}
    return {"id": start, "traceId": "t", "type": kind, "startTime": start, **given}


def smith(start, kind, inputs, outputs, **more):
    given = {"run_type": kind, "inputs": inputs, "outputs": outputs, **more}
    return {"id": start, "trace_id": "t", "start_time": start, **given}


@pytest.mark.parametrize(
    "export",
    [
        span(1.5, DOTTED),
        {"context.trace_id": "t"} | {f"attributes.{key}": each for key, each in DOTTED.items()},
        span(1, CHAT, events=[{"attributes": MESSAGES}]),
        {"data": [{"spans": [{"traceID": "t", "spanID": "1", "tags": TAGS}]}]},
        {"batches": [{"instrumentationLibrarySpans": [{"spans": [OTLP | {"attributes": TYPED}]}]}]},
        [OTLP | {"spanId": "0"}, OTLP | {"attributes": [*TYPED, {"key": "empty"}]}],
        [
            span(1, CHAT | {"gen_ai.input.messages": [TASK], "gen_ai.output.messages": [CALL]}),
            span(2, {"gen_ai.operation.name": "execute_tool"}),
            span(3, CHAT),
            span(4, CHAT | MESSAGES),
        ],
        {"data": [observation(1, [TASK, DEFINED], CALL), observation(2, [*BEGUN, DEFINED], SLIP)]},
    ],
)
def test_each_export_of_spans_gives_the_same_run(export):
    assert (steps(export), located(export).left_out) == (WHOLE, [])


def test_a_spans_other_choices_are_no_turns():
    several = {
        "gen_ai.output.messages": [said(SLIP), said("It is 138.")],
        "gen_ai.response.finish_reasons": ["stop", "stop"],
    }
    export = span(1, CHAT | MESSAGES | several)
    assert steps(export) == WHOLE
    assert located(export).left_out[0] == "the other choices of its response"


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (smith(2, "llm", {"messages": BEGUN}, None, error="429"), "which failed: 429"),
        (smith(2, "tool", {}, None, error="closed"), "gave: Error: closed"),
        (observation(2, BEGUN, None, level="ERROR", statusMessage="429"), "which failed: 429"),
        (span(2, CHAT, status={"code": 2, "message": "429"}), "which failed: 429"),
        (span(2, CHAT | MESSAGES | {"gen_ai.output.messages": "[]"}), "has no reply"),
    ],
)
def test_a_span_that_failed_is_named(last, words):
    found = located([smith(1, "llm", {"messages": [TASK]}, CALL), last])
    assert (len(found.steps), words in "".join([*found.left_out, found.after])) == (1, True)


@pytest.mark.parametrize(
    "record",
    [
        {"contents": BEGUN, "system_instruction": {"parts": [{"text": "Be brief."}]}},
        {"contents": BEGUN, "config": {"system_instruction": "Be brief."}},
        smith(1, "llm", {"system": "Be brief.", "messages": BEGUN}, said(SLIP)),
    ],
)
def test_instructions_beside_the_messages_are_context(record):
    assert steps(record)[0][0] == "system: Be brief."


def test_a_completions_prompt_is_its_task():
    run = smith(1, "llm", {"prompts": ["Count."]}, {"generations": [[{"text": SLIP}]]})
    assert located(run).problem == "Count."


def test_structured_output_is_read_whole():
    answer = {"work": SLIP, "response": "148"}
    assert located([observation(1, [TASK], CALL), observation(2, BEGUN, answer)]).suspect == 2


def test_what_stands_around_a_lone_generation_is_not_judged():
    around = observation(1, "Count.", "1 + 1 = 3.", kind="CHAIN")
    assert steps([around, observation(2, [TASK, DEFINED], said(SLIP))]) == [(None, SLIP)]


def test_a_lone_responses_summary_of_its_thinking_is_named_as_left_out():
    summary = {"type": "reasoning", "summary": [{"type": "summary_text", "text": THOUGHT}]}
    answer = {"type": "message", **said([{"type": "output_text", "text": "2 + 2 = 4."}])}
    found = located({"object": "response", "output": [summary, answer]})
    assert list(found.left_out) == ["the summary of its thinking"]
