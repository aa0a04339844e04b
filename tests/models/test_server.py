"""The served backend: against a scripted server, and against a real llama-server."""

import itertools
import json
import math
import re
import threading
import time

import openai
import pytest
from support import llama, ollama
from support.server import scripted
from support.study import Study
from support.tiny import SMOL, folder_of

import slipfinder
from slipfinder._checks.critique import schema_for
from slipfinder._errors import SlipfinderError, TooLongError
from slipfinder._models.base import Generate, NextToken, Prompt
from slipfinder._models.served import connection
from slipfinder._models.served.model import ServedModel
from slipfinder._models.settings import Compute, ServedSettings
from slipfinder._study.store.tables import read_traces
from slipfinder._study.tools.folder import make_study
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._trace.values import Partial

KEY = "sk-do-not-show-this"


def sound(body):
    text = body.get("prompt") or body["messages"][-1]["content"]
    best = {"two": " three", "green": " blue"}.get(
        text.split()[-1], "7" if text[-1] == " " else " "
    )
    top = {best: math.log(0.6), "3": math.log(0.2), "x": math.log(0.01)}
    return 200, {"choices": [{"logprobs": {"top_logprobs": [top]}}]}


def served(url, **compute):
    return ServedModel(
        ServedSettings(name="m", url=url, key_env="OPENAI_API_KEY"), Compute(**compute)
    )


def decode(url, chains=1, **options):
    task = make_task({"name": "cyclic"})
    decoder = Decoder(served(url, **options), make_scaffold(task))
    return decoder.decode([draw(task, 0, 1, index) for index in range(chains)])


def test_unlisted_values_count_as_much_as_they_could():
    with scripted(sound) as url:
        ((step,),) = decode(url)
    assert (step.value, step.confidence) == ("7", pytest.approx(0.6 / (0.8 + 8 * 0.01)))


def test_retry_after_is_respected():
    times = []

    def busy_once(body):
        times.append(time.monotonic())
        return (429, {}) if len(times) == 1 else sound(body)

    with scripted(busy_once) as url:
        assert decode(url)[0][0].value == "7"
    assert times[1] - times[0] >= 1


def test_requests_run_concurrently():
    together = threading.Barrier(3, timeout=20)

    def wait_for_the_others(body):
        if body["messages"][-1]["content"].startswith("Step"):
            together.wait()
        return sound(body)

    with scripted(wait_for_the_others) as url:
        assert len(decode(url, chains=3)) == 3


def tops(top):
    return 200, {"choices": [{"logprobs": {"top_logprobs": [top]}}]}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, {"choices": [{"text": "a"}]}), "returns no logprobs"),
        ((200, {"choices": []}), "holds no completion"),
        (tops({" three": 0, " blue": 0}), "all 0"),
        (tops({"Sure": -0.1, "I": -3}), "does not continue a forced prefix"),
        ((401, {"error": f"bad key {KEY}"}), r"refuses the key in \$OPENAI_API_KEY"),
        ((400, {"error": f"bad request with {KEY}"}), r"bad request with \[key\]"),
    ],
)
def test_an_unfit_server_is_refused(answer, message, monkeypatch):
    monkeypatch.setattr("slipfinder._models.served.connection.Connection._wait", lambda *_: None)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with scripted(lambda _: answer) as url, pytest.raises(SlipfinderError, match=message) as error:
        decode(url)
    assert KEY not in str(error.value)


def test_a_template_that_trims_the_prefill_is_refused():
    def trimming(body):
        return sound({"prompt": body["messages"][-1]["content"].rstrip()})

    with scripted(trimming) as url, pytest.raises(SlipfinderError, match="drops the space"):
        decode(url)


def test_unlisted_tokens_of_several_digits_are_not_taken_for_none():
    listed = {"510": 0.3} | {f"{first}11": 0.01 for first in range(1, 10)} | {"0": 0.01}
    with scripted(lambda _: tops({text: math.log(p) for text, p in listed.items()})) as url:
        (reading,) = served(url).next_token([NextToken(Prompt.plain("= "), Partial(range(1000)))])
    assert reading.unseen == pytest.approx(0.6)


def test_generation_sends_its_stops_and_returns_its_tokens():
    top = [{"token": "4", "logprob": math.log(0.7)}, {"token": "5", "logprob": math.log(0.2)}]
    choice = {"message": {"content": "So 4"}, "finish_reason": "stop"}
    choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    bodies, answer = [], {"choices": [choice], "usage": {"completion_tokens": 1}}
    with scripted(lambda body: bodies.append(body) or (200, answer)) as url:
        (passage,) = served(url).generate([Generate(Prompt.plain("So "), 9, stop=("\n",))])
    assert (bodies[0]["stop"], bodies[0]["prompt"]) == (["\n"], "So ")
    assert (passage.text, passage.written, passage.finished) == ("4", 1, True)
    (token,) = passage.tokens
    assert token[:3] == ("4", pytest.approx(0.7), (("5", pytest.approx(0.2)),))


def test_an_end_token_without_logprobs_is_drawn_again():
    ends = itertools.cycle([True, False])
    ended = 200, {"choices": [{"finish_reason": "stop", "logprobs": {"content": []}}]}
    with scripted(lambda body: ended if next(ends) else sound(body)) as url:
        assert decode(url)[0][0].value == "7"


def test_a_key_that_the_server_escapes_stays_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "abcd/efgh+ijkl")
    monkeypatch.setattr(
        json, "dumps", lambda x, dumps=json.dumps, **_: dumps(x).replace("/", r"\/")
    )
    with scripted(lambda _: (400, {"error": key})) as url, pytest.raises(SlipfinderError) as error:
        decode(url)
    assert "efgh" not in str(error.value)


def test_repair_stops_at_once_for_an_unfit_server(cli, write):
    file = write([{"problem": "p", "steps": ["1"], "confidences": [0.1]}] * 3)
    with scripted(lambda _: (401, {})) as url:
        done = cli("repair", file, "--model", "m", "--url", url)
        assert (done.status, done.err.count("error:")) == (2, 1)
        assert "give a base URL" in cli("repair", file, "--model", "m", "--url", url[:-3] + "v").err


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(connection, "_RETRIES", {})
    with (
        scripted(lambda body: time.sleep(1.5) or sound(body)) as url,
        pytest.raises(SlipfinderError, match="no answer in time"),
    ):
        decode(url, timeout=0.1)


@pytest.mark.slow
def test_a_dying_server_loses_only_unfinished_shards(tmp_path, tiny_folder):
    study, alive = Study.tiny(tmp_path / "study", tiny_folder), [False]
    study.env["OPENAI_API_KEY"] = KEY
    with scripted(lambda body: sound(body) if alive[0] or not study.shards() else (503, {})) as url:
        study.set("runs.a.model", {"name": "m", "url": url, "key_env": "OPENAI_API_KEY"})
        study.set("runs.a.task", "cyclic")
        assert "gpu=0" in study.run("snakemake", status=1)
        assert len(study.shards()) == 1
        alive[0] = True
        assert study.jobs()["decode"] == 1
    assert not [
        p for p in study.folder.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()
    ]


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    return llama.to_gguf(folder_of(SMOL), tmp_path_factory.mktemp("g") / "m.gguf")


@pytest.fixture(scope="module")
def llama_url(gguf):
    if not llama.find_server():
        pytest.skip("needs llama-server on PATH, or LLAMA_SERVER")
    with llama.serve(
        gguf, "-ctk", "f32", "-ctv", "f32", "-fa", "off", "-t", 1, "-np", 4, "-c", 4096
    ) as url:
        yield f"{url}/v1"


def assert_agree(local, served):
    """A near-tie may fall either way, and the chains part there."""
    compared = 0
    for ours, theirs in zip(local, served, strict=True):
        for (text, confidence, margin), (other, served_confidence, _) in zip(
            ours, theirs, strict=True
        ):
            if text != other:
                assert margin < 0.01
                break
            assert served_confidence == pytest.approx(confidence, abs=0.01)
            compared += 1
    assert compared >= 0.9 * sum(map(len, local))


@pytest.mark.slow
def test_the_smoke_run_agrees_with_the_local_backend(tmp_path, llama_url):
    make_study(tmp_path, "smoke")
    study, runs = Study(tmp_path), []
    study.set("compute.concurrency", 4)
    study.set("runs.smoke.depths", [4])  # the server takes a request per token
    study.set("runs.smoke.chains_per_depth", 6)
    for model in (SMOL, {"name": "smol", "url": llama_url}):
        study.set("runs.smoke.model", model)
        study.run("snakemake", "all_traces")
        traces = read_traces(tmp_path / "results/traces/smoke.parquet")
        runs.append(
            [[(s.text, s.confidence, s.signals["margin"]) for s in t.steps] for t in traces]
        )
    assert_agree(*runs)


@pytest.mark.slow
def test_a_chat_prefill_agrees_too(smol, llama_url):
    task = make_task({"name": "totals", "digits": 2})
    scaffold, problems = make_scaffold(task, examples=1), [draw(task, 0, 3, i) for i in range(2)]
    rendered_here = ServedModel(ServedSettings(name="m", url=llama_url, tokenizer=SMOL), Compute())
    local, *others = (
        [
            [(s.value, s.confidence, 1) for s in chain]
            for chain in Decoder(m, scaffold).decode(problems)
        ]
        for m in (smol, served(llama_url), rendered_here)
    )
    for other in others:
        assert_agree(local, other)


@pytest.mark.slow
def test_a_served_model_redoes_a_solution(cli, write, llama_url):
    steps = ["Tom has 3 * 12 = 36 apples.", "He has 36 - 5 = 12 left."]
    file = write(
        [{"problem": "3 boxes of 12, less 5?", "steps": steps, "confidences": [0.99, 0.1]}]
    )
    (row,) = cli(
        "repair", file, "--model", "m", "--url", llama_url, "--max-tokens", 12, "--json"
    ).rows()
    assert (row["kept"], row["old"]) == (steps[:1], steps[1:])
    assert (bool(row["new"]), row["notes"]) == (True, [])
    assert not row["new"].startswith(steps[0])


@pytest.mark.slow
def test_a_real_server_holds_the_critic_to_its_schema(llama_url):
    """Asked for a poem, only the schema can make so small a model open this object."""
    request = Generate(Prompt.asking("Write a poem."), 40, logprobs=False)
    free, held = served(llama_url).generate(
        [request, request._replace(schema=schema_for(["other"]))]
    )
    first_key = next(iter(json.loads(schema_for(["other"]))["properties"]))
    assert re.match(rf'\s*\{{\s*"{first_key}"\s*:', held.text)
    assert first_key not in free.text


def assert_watched(url):
    asked = [{"role": "user", "content": "List the first three even numbers, each on a line."}]
    options = {"logprobs": True, "top_logprobs": 3, "max_tokens": 24, "temperature": 0}
    client = openai.OpenAI(base_url=url, api_key="none")
    chunks = [*client.chat.completions.create(model="m", messages=asked, stream=True, **options)]
    *_, last = slipfinder.watch(chunks)
    whole = slipfinder.locate(chunks)
    assert ([step.text for step in last.steps], last.scored) == ([s.text for s in whole.steps], 1)


@pytest.mark.slow
def test_a_real_stream_is_watched(llama_url):
    assert_watched(llama_url)


@pytest.mark.slow
@pytest.mark.skipif(not ollama.find_ollama(), reason="needs ollama on PATH, or OLLAMA")
def test_ollama_is_watched_and_redoes_a_solution(gguf, tmp_path):
    record = {"problem": "2 + 2 + 1?", "steps": ["2 + 2 = 4", "4 + 1 = 9"], "confidences": [1, 0.1]}
    with ollama.serve(gguf, tmp_path) as url:
        assert_watched(url)
        found = slipfinder.repair(record, model={"name": "m", "url": url}, max_tokens=8, samples=2)
    assert "starts a new turn, so it was asked again" in found.notes[0]
    assert (bool(found.new), 0 < found.tokens <= 16) == (True, True)


@pytest.mark.slow
@pytest.mark.skipif(not ollama.find_ollama(), reason="needs ollama on PATH, or OLLAMA")
def test_a_prompt_that_ollama_cuts_is_noticed(gguf, tmp_path):
    with ollama.serve(gguf, tmp_path) as url:  # with a context of 512
        asked = [Generate(Prompt.asking("word " * n), 2, logprobs=False) for n in (400, 520)]
        whole, cut = served(url).generate(asked)
    assert (whole.context_tokens > 400, type(cut)) == (True, TooLongError)
