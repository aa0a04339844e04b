"""Batch files, prices, and the documented line for each provider, against stand-ins."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support.hosted import ROWS, Hosted, answered
from support.server import scripted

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
    assert (done.status, len(done.rows())) == (2, 11)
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
