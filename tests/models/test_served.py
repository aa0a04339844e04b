"""Repair, decoding and scoring on servers with each known quirk."""

import asyncio
import math
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.responses import STEPS, TEXT, chat
from support.server import scripted
from support.templated import REDO, Templated
from support.tiny import SMOL, folder_of, tiny_tokenizer

import slipfinder
from slipfinder._models.base import Generate, NextToken, Prompt
from slipfinder._models.local.model import LocalModel
from slipfinder._models.served import connection
from slipfinder._models.served.dialect import SAMPLING
from slipfinder._models.served.model import ServedModel
from slipfinder._models.settings import Compute, ServedSettings
from slipfinder._models.template import load_tokenizer
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._trace.values import Partial

PROBLEM = "3 boxes of 12, less 5, and 1 more?"
DIGIT = NextToken(Prompt.plain("= "), Partial(range(10)))


@pytest.fixture(scope="module")
def trimming(tmp_path_factory):
    """SmolLM2's template, with the trim and the start token of Llama 3's and Gemma 3's."""
    template = load_tokenizer(folder_of(SMOL)).chat_template
    tokenizer, folder = tiny_tokenizer("sentencepiece"), tmp_path_factory.mktemp("tokenizer")
    trimmed = template.replace("message['content']", "message['content'] | trim")
    tokenizer.bos_token, tokenizer.chat_template = "<s>", "{{ bos_token }}" + trimmed
    tokenizer.save_pretrained(folder)
    return tokenizer, str(folder)


def repaired(server, **model):
    with scripted(server) as url:
        return slipfinder.repair(chat(), model={"name": "m", "url": url, **model}, problem=PROBLEM)


def served(url, **settings):
    return ServedModel(ServedSettings(name="m", url=url, **settings), Compute())


def decoded(server, **settings):
    task = make_task({"name": "cyclic"})
    with scripted(server) as url:
        decoder = Decoder(served(url, **settings), make_scaffold(task))
        return decoder.decode([draw(task, 0, 1, 0)])[0][0].value


def test_repair_gives_the_text_to_use_and_asks_for_no_logprobs():
    server = Templated(load_tokenizer(folder_of(SMOL)))
    found = repaired(server)
    assert (found.text, found.answer, found.tokens) == (f"{STEPS[0]}\n{REDO}", "32", 36)
    assert (found.kept, found.old, found.accepted, found.notes) == (STEPS[:1], STEPS[1:], True, [])
    assert server.prompts[-1].endswith(f"assistant\n{STEPS[0]}\n")
    assert not any("logprobs" in body for body in server.bodies)


def test_a_clean_response_comes_back_as_it_was_with_no_request():
    text = "Sure!\n\n" + TEXT.replace("29", "31")
    with scripted(server := Templated(None)) as url:
        found = slipfinder.repair(chat(text), model={"name": "m", "url": url}, problem=PROBLEM)
    assert (found.text, found.accepted, found.tokens, server.bodies) == (text, False, 0, [])


def test_a_template_that_trims_is_rendered_here(trimming):
    tokenizer, folder = trimming
    with pytest.raises(slipfinder.SlipfinderError, match=r"drops the space.*'tokenizer'"):
        decoded(Templated(tokenizer))
    assert decoded(Templated(tokenizer), tokenizer=folder) == "7"
    assert "drops the space or line break" in repaired(Templated(tokenizer)).notes[0]
    assert not repaired(server := Templated(tokenizer), tokenizer=folder).notes
    assert server.prompts[-1].endswith(f"assistant\n{STEPS[0]}\n")
    assert server.prompts[-1].count("<s>") == 1


def test_a_server_like_openai_is_asked_again(trimming):
    rejects = ["chat_template_kwargs", "continue_final_message", "add_generation_prompt"]
    server = Templated(trimming[0], rejects=[*rejects, "max_tokens"])
    found, last = repaired(server), server.bodies[-1]
    assert (found.text, "asked again" in found.notes[0]) == (f"{STEPS[0]}\n{REDO}", True)
    asked = {"model", "messages", "max_completion_tokens", "temperature", "seed"}
    assert last.keys() == asked | SAMPLING.keys()
    assert [(m["role"], STEPS[0] in m["content"]) for m in last["messages"]] == [("user", True)]
    assert len(server.bodies) - len(server.prompts) == 4  # each is rejected once


def test_a_new_turn_is_noticed_without_an_error(trimming, cli, write):
    with scripted(Templated(trimming[0], continues=False)) as url:
        done = cli("repair", write([chat()]), "--model", "m", "--url", url, "--problem", PROBLEM)
    assert "note: The server does not continue a forced prefix" in done.out
    assert "prompt.chat" not in done.out + done.err


def test_a_sentencepiece_token_that_lost_its_space_is_no_new_turn():
    assert decoded(Templated(load_tokenizer(folder_of(SMOL)), drops_space=True)) == "7"


def listing(drawn, top, usage=None):
    logprobs = {"tokens": [drawn], "token_logprobs": [top.get(drawn, -1)], "top_logprobs": [top]}
    return lambda _: (200, {"choices": [{"logprobs": logprobs}], "usage": usage})


def test_a_drawn_token_outside_the_top_bounds_nothing():
    top = {"7": math.log(0.5), "3": math.log(0.02), "q": -20}
    with scripted(listing("q", top, {"prompt_tokens": None})) as url:
        (found,) = served(url).next_token([DIGIT])
    assert (found.unseen, found.context_tokens) == (pytest.approx(8 * 0.02), 0)


@pytest.mark.parametrize("top", [{}, {"7": 0}, {"7": 0, "3": 0}])
def test_logprobs_that_fail_in_mid_run_are_refused(top):
    with (
        scripted(listing("7", top)) as url,
        pytest.raises(slipfinder.SlipfinderError, match="all 0"),
    ):
        served(url).next_token([DIGIT])


def test_a_solution_whose_logprobs_turn_to_0_is_refused():
    logprobs = {"tokens": ["a"] * 20, "token_logprobs": [-0.1] * 10 + [0] * 10}
    with (
        scripted(lambda _: (200, {"choices": [{"text": "a" * 20, "logprobs": logprobs}]})) as url,
        pytest.raises(slipfinder.SlipfinderError, match="all 0"),
    ):
        served(url).generate([Generate(Prompt.plain("?"), 20)])


def test_a_long_retry_after_is_waited_for(monkeypatch):
    waits, answers = [], iter([(429, {}), listing("7", {"7": -1, "3": -2})(None)])
    monkeypatch.setattr(connection.time, "sleep", waits.append)
    with scripted(lambda _: next(answers), wait="300") as url, pytest.warns(match="300 s"):
        served(url).next_token([DIGIT])
    assert waits == [300]


def test_text_is_scored_by_a_prompts_logprobs(cli, write):
    def echo(body):
        tokens = [*re.findall(r"\d+|.", body["prompt"], re.DOTALL), "!"]
        own = [None, *(math.log(0.1 if token == "29" else 0.99) for token in tokens[1:])]
        logprobs = {"tokens": tokens, "token_logprobs": own}
        return 200, {"choices": [{"text": "".join(tokens), "logprobs": logprobs}]}

    command = "locate", write([{"problem": "p", "solution": TEXT}] * 2), "--model", "m", "--url"
    with scripted(echo) as url:
        row, _ = cli(*command, url, "--json").rows()
    assert ([step["text"] for step in row["steps"]], row["suspect"]) == (STEPS, 2)
    with scripted(listing("7", {"7": -1})) as url:
        assert cli(*command, url).err.count("no logprobs for a prompt") == 1


def test_threads_and_async_code_get_what_one_call_gets(tiny_folder):
    def work(seed):
        options = {"problem": PROBLEM, "max_tokens": 12, "seed": seed}
        return slipfinder.repair(chat(), model=str(tiny_folder), **options)

    async def gathered():
        return await asyncio.gather(*(asyncio.to_thread(work, seed) for seed in range(4)))

    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(work, range(4)))
    assert threaded == asyncio.run(gathered()) == list(map(work, range(4)))
    assert len({found.new for found in threaded}) > 1


def test_a_revision_is_pinned_as_on_the_command_line(smol):
    model = {"name": f"{SMOL['name']}@{SMOL['revision']}", "dtype": "float32"}
    assert slipfinder.locate(TEXT, model=model) == slipfinder.locate(TEXT, model=SMOL)


def test_threads_that_solve_take_turns_at_the_model(tiny_folder, monkeypatch):
    inside, most, passes = [], [], LocalModel._passes

    def watched(model, requests):
        inside.append(1)
        time.sleep(0.01)
        most.append(len(inside))
        yield from passes(model, requests)
        inside.pop()

    monkeypatch.setattr(LocalModel, "_passes", watched)
    problem = slipfinder.Problem("4", ["1", "2"])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: slipfinder.solve("totals", problem, str(tiny_folder)), range(3)))
    assert max(most) == 1
