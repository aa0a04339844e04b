import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response
from support import responses as made

import slipfinder

FIXTURES = Path(__file__).parents[1] / "fixtures" / "responses"
FORMATS = {
    "chat": [made.chat()],
    "chat stream": made.chunks(),
    "legacy": [made.legacy()],
    "legacy stream": [
        *(made.legacy([token], token["token"], None) for token in made.entries()[:-1]),
        made.legacy(made.entries()[-1:], "."),
    ],
    "responses": [made.responses_api()],
    "responses stream": made.responses_events(),
    "batch": [made.batch_row()],
    "batch of responses": [made.batch_row(body=made.responses_api())],
    "gemini": [made.gemini()],
    "gemini sdk": [made.gemini(snake=True)],
    "ollama stream": made.ollama_stream(),
    "llama.cpp": [made.llama_cpp_native()],
    "beside its request": [{"request": {}, "response": made.chat()}],
}
CONTAINERS = {
    "lines": lambda rows: "\n".join(map(json.dumps, rows)).encode(),
    "array": lambda rows: json.dumps(rows, indent=1).encode(),
    "joined": lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows).encode(),
    "events": lambda rows: "".join(
        f"event: x\r\ndata: {json.dumps(r)}\r\n\r\n" for r in rows
    ).encode(),
    "fenced": lambda rows: f"# mine\n```json\n{json.dumps(rows, indent=1)}\n```\n".encode(),
    "gzip": lambda rows: gzip.compress(json.dumps(rows).encode()),
    "utf-16": lambda rows: json.dumps(rows).encode("utf-16"),
    "bom": lambda rows: b"\xef\xbb\xbf\n\n" + json.dumps(rows).encode(),
}


def assert_finds_the_slip(row):
    assert [step["text"] for step in row["steps"]] == made.STEPS
    assert (row["suspect"], row["verdict"]) == (2, "slip")
    weakest = row["steps"][1]["weakest"]
    assert (weakest["text"], weakest["probability"]) == ("29", pytest.approx(0.2))
    assert [*map(tuple, weakest["alternatives"])] == [("31", pytest.approx(0.7))]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_in_every_container(cli, write, name, container):
    (row,) = cli("locate", write(CONTAINERS[container](FORMATS[name])), "--json").rows()
    assert_finds_the_slip(row)


def test_the_sdks_own_objects():
    for response in (
        ChatCompletion.model_validate(made.chat()),
        Completion.model_validate(made.legacy()),
        Response.model_validate(made.responses_api()),
        map(ChatCompletionChunk.model_validate, made.chunks()),
    ):
        assert_finds_the_slip(slipfinder.locate(response).to_dict())


def test_gzip_on_stdin():
    command, piped = (
        [sys.executable, "-m", "slipfinder", "locate", "--json"],
        CONTAINERS["gzip"]([made.chat()]),
    )
    assert_finds_the_slip(
        json.loads(subprocess.run(command, input=piped, capture_output=True).stdout)
    )


def test_several_choices(cli, write):
    response = made.chat()
    response["choices"].append(made.chat("Step 1: 29\nStep 2: 4")["choices"][0] | {"index": 1})
    rows = cli("locate", write([response]), "--json").rows()
    assert [(row["id"], row["suspect"]) for row in rows] == [("chat-1", 2), ("chat-1#1", 1)]
    assert slipfinder.locate(response, choice=1).suspect == 1


def test_labelled_responses_make_a_calibration():
    rows = [made.chat(name=str(n)) | {"first_error": 2} for n in range(12)]
    rows += [
        made.chat(tokens=made.entries(weak=None), name=f"c{n}") | {"first_error": None}
        for n in range(12)
    ]
    fitted = slipfinder.calibrate(rows)
    assert [slipfinder.locate(rows[n], calibration=fitted).verdict for n in (0, -1)] == [
        "slip",
        "clean",
    ]


def test_interleaved_streams(cli, write):
    mixed = [
        chunk for pair in zip(made.chunks("a"), made.chunks("b"), strict=True) for chunk in pair
    ]
    first, second = cli("locate", write(mixed), "--json").rows()
    assert (first["id"], second["id"]) == ("a", "b")
    assert_finds_the_slip(second)


@pytest.mark.parametrize("server", ["llamacpp", "ollama"])
def test_a_real_stream_reads_like_its_whole_response(cli, data, server):
    names = (f"responses/{server}_chat_arithmetic{end}" for end in (".json", "_stream.sse"))
    whole, stream = cli("locate", *map(data, names), "--json").rows()
    assert [step["text"] for step in stream["steps"]] == [step["text"] for step in whole["steps"]]
    assert whole["steps"][0]["text"].startswith("Step 1: Determine")


@pytest.mark.parametrize(
    ("name", "steps", "verdict"),
    [("openai_chat_code", 1, "clean"), ("openai_chat_natural", 2, "unclear")],
)
def test_real_openai_responses(cli, data, name, steps, verdict):
    (row,) = cli("locate", data(f"responses/{name}.json"), "--json").rows()
    assert (len(row["steps"]), row["verdict"]) == (steps, verdict)


@pytest.mark.parametrize(
    ("name", "last_step"),
    [
        ("llamacpp_chat_prefill", "Step 3: Tom eats"),
        ("llamacpp_chat_multibyte_prefill", "🍎 31は31個です🍎 31"),
        ("llamacpp_completions_multibyte", "そのために、そのために、その\ufffd"),
        ("ollama_chat_multibyte", "🍎 31は31個です🍎 31"),
    ],
)
def test_real_prefills_and_split_characters(cli, name, last_step):
    (row,) = cli("locate", FIXTURES / f"{name}.json", "--json").rows()
    assert row["steps"][-1]["text"] == last_step
    assert row["steps"][-1]["confidence"] < 1
    assert all(step["confidence"] == 1 for step in row["steps"][:-1])


def test_ollama_says_which_endpoint_has_logprobs(cli):
    assert "use /api/chat" in cli("locate", FIXTURES / "ollama_completions_no_logprobs.json").err


def test_a_signal_that_barely_varied_in_fitting_cannot_rule_later():
    def response(weak, sign):
        tokens = made.entries(weak=weak)
        tokens = [t | {"logprob": sign} if t["token"] == "-" else t for t in tokens]
        return made.chat(tokens=tokens)

    rows = [response("29", -2e-4) | {"first_error": 2, "group": str(n)} for n in range(12)]
    rows += [response(None, -1e-4) | {"first_error": None, "group": f"c{n}"} for n in range(12)]
    for row in rows:  # every other sign is as sure as the clean ones
        for token in row["choices"][0]["logprobs"]["content"]:
            token["logprob"] = -1e-4 if token["token"] in "+*" else token["logprob"]
    found = slipfinder.locate(response(None, -0.05), calibration=slipfinder.calibrate(rows))
    assert found.p_clean > 0.8
