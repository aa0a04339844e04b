"""Batch files, prices, and the documented line for each provider, against stand-ins."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support.hosted import ROWS, Hosted, answered, error, steps_in
from support.server import scripted

from slipfinder._models.served import batch_files

GUIDE = Path(__file__).parents[2] / "docs/judges.md"


def results(path):
    requests = [json.loads(line) for line in path.read_text().splitlines()]
    assert {(each["method"], each["url"]) for each in requests} == {
        ("POST", "/v1/chat/completions")
    }
    replies = ({"status_code": 200, "body": answered(each["body"])[1]} for each in requests)
    return [
        {"custom_id": each["custom_id"], "response": reply, "error": None}
        for each, reply in zip(requests, replies, strict=True)
    ]


def test_a_batch_is_the_judge_with_no_server(cli, write, tmp_path):
    command = "locate", write(ROWS), "--check", "critic", "--model", "m", "--json"
    asked = tmp_path / "asked.jsonl"
    assert cli(*command, "--batch-out", asked).status == 0
    failed, *rest = results(asked)
    lines = [
        *rest[::-1],
        failed | {"response": None, "error": {"message": "expired"}},
        {"custom_id": "../x", "response": {}},
    ]
    done = cli(*command, "--batch-in", answers := write(lines, "answers.jsonl"))
    assert (done.status, len(done.judged())) == (2, 11)
    assert re.search(
        r"(?s)answers.jsonl:12: .*expired.*answers.jsonl:13: it is no result", done.err
    )
    assert cli(*command, "--batch-out", asked, "--fail-on", "slip").status == 2
    assert "holds something else" in cli(*command, "--batch-out", answers).err
    last = results(asked)
    assert len(last) == 1
    done = cli(*command, "--batch-in", write(last, "last.jsonl"))
    assert [row["verdict"] for row in done.rows()] == ["clean", "slip"] * 6


def test_a_server_is_not_asked_for_what_its_batch_answered(critic, write, tmp_path):
    with scripted(server := Hosted()) as url:
        critic(url, "--batch-out", asked := tmp_path / "asked.jsonl", command="evaluate")
        critic(url, "--batch-in", write(results(asked), "answers.jsonl"))
        assert len(critic(url).rows()) == 12
    assert server.answered == []


def test_money_is_given_where_the_price_is_known(cli, write, critic):
    with scripted(Hosted()) as url:
        command = "locate", write(ROWS), "--check", "critic", "--model", "gpt-4o-mini", "--url", url
        # Each may write 16,384 tokens, and twice that at its second try.
        assert "at most $0.3" in cli(*command, "--dry-run").out
        # 12 requests of 100 tokens at $0.15 a million, and 600 at $0.60.
        assert "about $0.0045" in cli(*command).err
        assert "$" not in critic(url).err


@pytest.mark.parametrize("provider", ["OpenAI", "Anthropic", "Gemini", "Azure", "OpenRouter"])
def test_the_documented_line_of_a_provider_sends_its_own_key(cli, write, monkeypatch, provider):
    line = re.search(rf"^\| {provider} \| `(.*?)`", GUIDE.read_text(), re.MULTILINE)[1]
    variable = (re.search(r"--key-env (\w+)", line) or [0, "OPENAI_API_KEY"])[1]
    monkeypatch.setenv(variable, "the-key-of-this-one")
    with scripted(Hosted(), seen=(seen := [])) as url:
        words = shlex.split(re.sub(r"https://[^/]+", url.removesuffix("/v1"), line))
        if provider == "OpenAI":
            monkeypatch.setenv("OPENAI_BASE_URL", url)
        done = cli("locate", write(ROWS[:2]), "--check", "critic", *words, "--json")
    assert [row["verdict"] for row in done.rows()] == ["clean", "slip"]
    assert seen[-1][1]["authorization"] == "Bearer the-key-of-this-one"


def test_a_batch_is_priced_and_a_reply_that_thought_too_long_gets_more_room(cli, write, tmp_path):
    command = "locate", write(ROWS[:1]), "--check", "critic", "--model", "gpt-4o-mini"
    command += "--batch-out", (asked := tmp_path / "asked.jsonl")
    assert "at most $0.01" in cli(*command).err
    first = json.loads(asked.read_text())["body"]["max_completion_tokens"]
    (result,) = results(asked)
    result["response"]["body"] = {
        "model": "gpt-4o-mini",
        "choices": [{"message": {"content": ""}, "finish_reason": "length"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 600},
    }
    done = cli(*command, "--batch-in", write([result], "answers.jsonl"))
    assert "used 700 tokens. At list prices, that is about $0.0004" in done.err
    assert json.loads(asked.read_text())["body"]["max_completion_tokens"] == 2 * first


def rounds(cli, write, command, server):
    """Have a stand-in answer batch after batch. Give the last command, and each batch's size."""
    asked, sizes = write("", "asked.jsonl"), []
    done = cli(*command, "--batch-out", asked)
    while requests := [json.loads(line) for line in asked.read_text().splitlines()]:
        assert (done.status, len(sizes) < 9) == (2 if sizes else 0, True)
        sizes.append(len(requests))
        answers = ((each["custom_id"], *server(each["body"])) for each in requests)
        lines = [
            {"custom_id": key, "response": {"status_code": s, "body": b}} for key, s, b in answers
        ]
        done = cli(*command, "--batch-out", asked, "--batch-in", write(lines, "answers.jsonl"))
    return done, sizes


def judging(write, rows=ROWS[:2], check="critic"):
    return "locate", write(rows), "--check", check, "--model", "m", "--json"


def no_schema(body):
    return (
        error(400, "response_format is not supported", "response_format")
        if "response_format" in body
        else answered(body)
    )


def little_room(body):
    if body["max_completion_tokens"] > 4096:
        return error(
            400, "max_tokens is too large: this model supports at most 4096 completion tokens"
        )
    return answered(body)


def one_step_at_a_time(body):
    if len(steps_in(body)) > 1:
        return error(400, "This model's maximum context length is exceeded.")
    return answered(body)


@pytest.mark.parametrize(
    ("server", "sizes"),
    [(no_schema, [2, 2]), (little_room, [2, 2, 2]), (one_step_at_a_time, [2, 2, 2])],
)
def test_a_refused_line_is_asked_in_another_way(cli, write, server, sizes):
    done, found = rounds(cli, write, judging(write), server)
    assert (done.status, found, done.rows()[1]["suspect"]) == (0, sizes, 2)


def test_a_line_that_no_change_can_mend_is_not_written_again(cli, write):
    done, sizes = rounds(cli, write, judging(write), lambda body: error(400, "Flagged."))
    assert (done.status, sizes, "Flagged." in done.err) == (2, [2], True)


def saying(text):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}


def test_an_opinion_goes_through_all_its_rounds(cli, write):
    def server(body):
        asked = body["messages"][-1]["content"]
        return saying(
            "The answer is 4."
            if asked.startswith("Solve")
            else "2"
            if "Problem" in asked
            else "It is off."
        )

    rows = [{"problem": "2 + 2?", "steps": ["Add them.", "The answer is 5."]}]
    done, _ = rounds(cli, write, judging(write, rows, "opinion"), server)
    assert (done.rows()[0]["verdict"], done.rows()[0]["suspect"]) == ("slip", 2)


@pytest.mark.parametrize("junk", ["", "I cannot say.", '{"reason": "none"}', '{"first_error": 99}'])
def test_junk_from_a_batch_does_not_poison_a_live_run(cli, write, junk):
    with scripted(Hosted()) as url:
        command = *judging(write), "--url", url
        done, sizes = rounds(cli, write, command, lambda body: saying(junk))
        assert (sizes, [row["verdict"] for row in done.rows()]) == ([2, 2], ["unclear"] * 2)
        assert [row["verdict"] for row in cli(*command).rows()] == ["clean", "slip"]


def test_a_batch_keeps_to_the_token_limit(cli, write, tmp_path):
    asked = tmp_path / "asked.jsonl"
    done = cli(*judging(write, ROWS), "--batch-out", asked, "--token-limit", 40_000)
    assert (done.status, len(asked.read_text().splitlines())) == (2, 2)


@pytest.mark.parametrize(("limit", "value"), [("MOST_LINES", 5), ("MOST_BYTES", 16_000)])
def test_what_does_not_fit_one_batch_goes_into_the_next(cli, write, monkeypatch, limit, value):
    monkeypatch.setattr(batch_files, limit, value)
    done, sizes = rounds(cli, write, judging(write, ROWS), answered)
    assert (done.status, sum(sizes), len(sizes) > 1) == (0, 12, True)


def test_a_users_own_batch_is_not_overwritten(cli, write):
    own = [{"method": "POST", "url": "/v1/chat/completions", "custom_id": "a" * 64, "body": {}}]
    done = cli(*judging(write), "--batch-out", path := write(own, "own.jsonl"))
    assert (done.status, [json.loads(path.read_text())]) == (2, own)


def test_thinking_that_only_the_total_counts_is_held_to_the_limit(critic):
    usage, billed = {"prompt_tokens": 900, "completion_tokens": 80, "total_tokens": 14_980}, []

    def gemini(body):
        billed.append(usage["total_tokens"])
        return answered(body, usage=usage) if "messages" in body else billed.pop() and (404, {})

    with scripted(gemini) as url:
        done = critic(url, "--token-limit", 40_000)
    assert (done.status, sum(billed), "Used 29,960 tokens" in done.err) == (2, 29_960, True)


@pytest.mark.parametrize("refused", ['"type": [', "anyOf"])
def test_gemini_gets_a_schema_that_it_takes_or_else_none(critic, refused):
    said = "Invalid JSON payload received. Unknown name at 'generation_config.response_schema'"
    with_schema = []

    def gemini(body):
        if refused in json.dumps(body.get("response_format")):
            return 400, json.dumps([{"error": {"message": said}}]).encode()
        with_schema.append("response_format" in body)
        return answered(body)

    with scripted(gemini) as url:
        assert [row["verdict"] for row in critic(url, rows=ROWS[:2]).rows()] == ["clean", "slip"]
    assert with_schema[-1] == (refused != "anyOf")
