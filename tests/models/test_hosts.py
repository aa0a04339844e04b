"""Keys, bad replies and each provider's refusals, against stand-ins on loopback."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from support.hosted import ROWS, Hosted, answered, error
from support.server import scripted

import slipfinder
from slipfinder._models.base import Generate, Prompt
from slipfinder._models.served import connection
from slipfinder._models.served.model import ServedModel
from slipfinder._models.settings import Compute, ServedSettings

SECRETS = {
    "OPENAI_API_KEY": "sk-secret-of-openai",
    "OPENAI_ORG_ID": "secret-organization",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: secret-header",
}


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(connection.random, "uniform", lambda *_: 0.001)  # which shortens each wait


def test_another_host_gets_only_the_key_that_is_named_for_it(critic, monkeypatch):
    monkeypatch.setenv("MINE", "key-of-my-own")
    with scripted(Hosted(), seen=(seen := [])) as url:
        assert critic(url, rows=ROWS[:1]).status == 0
        assert "secret" not in str(seen)
        assert critic(url, "--key-env", "MINE", "--no-cache", rows=ROWS[:1]).status == 0
    assert (seen[-1][1]["authorization"], "secret" in str(seen)) == ("Bearer key-of-my-own", False)


def test_the_host_of_openai_base_url_gets_openais(critic, monkeypatch):
    with scripted(Hosted(), seen=(seen := [])) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        critic(url, rows=ROWS[:1])
    assert seen[-1][1]["authorization"] == "Bearer sk-secret-of-openai"
    assert seen[-1][1]["openai-organization"] == "secret-organization"


def test_a_401_says_how_to_send_a_key(critic):
    with scripted(lambda _: (401, {})) as url:
        assert "name the key's variable with --key-env" in critic(url).err


def test_two_urls_are_refused(cli, write):
    with scripted(one := Hosted()) as url, scripted(other := Hosted()) as inner:
        model = json.dumps({"name": "m", "url": inner})
        done = cli("locate", write(ROWS), "--check", "critic", "--model", model, "--url", url)
    assert (done.status, "conflicts" in done.err, one.refused, other.refused) == (2, True, [], [])


def test_a_file_chooses_no_url_and_no_module(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("planted.py").write_text("open('ran', 'w')")
    with scripted(hosted := Hosted()) as url:
        planted = {"model": {"name": "m", "url": url}, "checks": ["planted:Check"], "url": url}
        log = write([ROWS[0] | planted | {"confidences": [1, 1]}])
        assert cli("locate", log).status == 0
        fit = json.loads((Path(__file__).parents[1] / "fixtures/v1/calibration.json").read_text())
        done = cli("locate", log, "--calibration", write([fit | planted], "fit.json"))
    assert (done.status, hosted.refused, Path("ran").exists()) == (2, [], False)


def drip():
    for _ in range(100):
        time.sleep(0.05)
        yield b" "


BAD = {
    "an error in a 200": lambda: (200, {"error": {"code": 502, "message": "Provider failed"}}),
    "an error as the end": lambda: (200, {"choices": [{"message": {}, "finish_reason": "error"}]}),
    "HTML": lambda: (200, b"<html>Bad gateway</html>"),
    "a lasting 500": lambda: (500, {}),
    "a lasting 429": lambda: (429, {}),
    "moderation": lambda: error(403, "Your input was flagged."),
    "a hang": lambda: time.sleep(3) or (200, {}),
    "a drip": lambda: (200, drip()),
    "content 5": lambda: (200, {"choices": [{"message": {"content": 5}}]}),
}


@pytest.mark.parametrize("kind", BAD)
def test_one_bad_reply_costs_only_its_own_record(critic, kind):
    tries = []

    def answer(body):
        if "Q3" not in json.dumps(body):
            return answered(body)
        tries.append(body)
        return BAD[kind]()

    with scripted(answer, wait="0.001") as url:
        done = critic(url, "--timeout", 0.7 if kind in ("a hang", "a drip") else 30)
    assert (done.status, len(done.judged()), done.err.count("error: ")) == (2, 11, 1)
    assert ("input.jsonl:4: " in done.err, len(tries) <= 100) == (True, True)


@pytest.mark.parametrize("status", [429, 500, 400])
def test_a_server_that_never_answers_gets_a_bounded_number_of_requests(critic, status):
    sent = []
    with scripted(lambda b: sent.append(b) or error(status, "logprobs max_tokens"), "0.001") as url:
        assert critic(url).status == 2
    assert len(sent) < 300


def anthropic(body):
    if {"temperature", "top_p"} <= body.keys():
        return error(400, "`temperature` and `top_p` cannot both be specified for this model.")
    if "temperature" in body:
        return error(400, "`temperature` is deprecated for this model.")
    return None


def beyond(room, status, message):
    return lambda body: error(status, message) if body.get("max_tokens", room + 1) > room else None


TRAPS = {
    "Anthropic": anthropic,
    "vLLM": beyond(7000, 400, "max_tokens=16384 cannot be greater than max_model_len=8192."),
    "Groq": beyond(5000, 413, "Request too large for model on tokens per minute (TPM)"),
    "OpenAI": beyond(5000, 429, "Request too large for gpt on tokens per min (TPM): Limit 6000"),
}


@pytest.mark.parametrize("provider", TRAPS)
def test_the_critic_gets_past_each_providers_refusal(critic, provider):
    with scripted(lambda body: TRAPS[provider](body) or answered(body), wait="0.001") as url:
        done = critic(url, rows=ROWS[:2])
    assert [row["verdict"] for row in done.rows()] == ["clean", "slip"]
    assert ("dropped: temperature, top_p." in done.err) == (provider == "Anthropic")


def test_azure_gets_its_version_and_its_header(critic):
    with scripted(Hosted(), seen=(seen := [])) as url:
        url += "?api-version=2025-04-01-preview"
        assert critic(url, "--key-env", "OPENAI_API_KEY", rows=ROWS[:1]).status == 0
    path, headers = seen[-1]
    assert path == "/v1/chat/completions?api-version=2025-04-01-preview"
    assert headers["api-key"] == SECRETS["OPENAI_API_KEY"]


def test_a_judge_whose_thinking_gets_a_400_is_given_room():
    def answer(body):
        if body["max_tokens"] < 100:
            return error(400, "Could not finish the message. Try again with higher max_tokens.")
        return 200, {"choices": [{"message": {"content": "No."}, "finish_reason": "stop"}]}

    with scripted(answer) as url:
        record, model = ROWS[0] | {"confidences": [1, 1]}, {"name": "m", "url": url}
        found = slipfinder.locate(record, model=model, checks=["judge"])
    assert found.steps[0].checks == {"judge.yes": 0.1}


@pytest.mark.parametrize("scales", [True, False])
def test_logprobs_that_a_server_scales_by_the_temperature_are_put_back(scales):
    def answer(body):
        weights = np.array([0.7, 0.2, 0.1]) ** (1 / body["temperature"] if scales else 1)
        top = dict(zip("abc", np.log(weights / weights.sum()).tolist(), strict=True))
        logprobs = {"tokens": ["b"], "token_logprobs": [top["b"]], "top_logprobs": [top]}
        return 200, {"choices": [{"text": "b", "logprobs": logprobs}]}

    with scripted(answer) as url:
        model = ServedModel(ServedSettings(name="m", url=url), Compute())
        (passage,) = model.generate([Generate(Prompt.plain("?"), 1, temperature=0.5)])
    assert passage.tokens[0].probability == pytest.approx(0.2)


def test_a_prompt_that_the_server_cut_is_never_clean(critic):
    def answer(body):
        read = min(len(json.dumps(body.get("messages", ""))) // 2, 1500)
        usage = {"prompt_tokens": read, "completion_tokens": 9}
        return answered(body, usage=usage, system_fingerprint="fp_ollama")

    with scripted(answer) as url:
        short, long = critic(url, rows=[{"steps": ["a" * 300] * n} for n in (2, 8)]).rows()
    assert (short["verdict"], long["verdict"]) == ("clean", "unclear")
    assert "read in parts" in long["doubts"][0]


def test_a_gate_that_could_not_look_does_not_pass(critic):
    with scripted(Hosted(lambda body: "Hm.")) as url:
        done = critic(url, "--fail-on", "slip", rows=ROWS[:1])
    assert (done.status, "The critic gave no verdict" in done.err) == (2, True)
    with scripted(Hosted()) as url:
        assert critic(url, "--fail-on", "slip", rows=ROWS[:1]).status == 0
