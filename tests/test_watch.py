"""`watch`, on streams of each shape."""

import asyncio
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk
from support import responses
from support.responses import STEPS, TEXT, chat, chunks, entries

import slipfinder
from slipfinder._trace.text import growing


def stream(text, size=1, finish="stop", tokens=None):
    tokens = tokens or entries(text)
    for start in range(0, len(tokens), size):
        own = tokens[start : start + size]
        delta = {"content": "".join(token["token"] for token in own)}
        yield {"choices": [{"delta": delta, "logprobs": {"content": own}}]}
    yield {"choices": [{"delta": {}, "finish_reason": finish}]}


def texts(location):
    return [step.text for step in location.steps]


@pytest.mark.parametrize(
    "source",
    [
        chunks(),
        [ChatCompletionChunk.model_validate(chunk) for chunk in chunks()],
        [*chunks(), {"choices": [], "usage": {"total_tokens": 9}}],
        responses.responses_events(),
        responses.ollama_stream(),
    ],
    ids=["chat", "sdk", "usage", "responses", "ollama"],
)
def test_each_step_gets_a_verdict_and_the_last_is_that_of_locate(source):
    found, whole = list(slipfinder.watch(source)), slipfinder.locate(chat())
    assert [(texts(at), at.verdict) for at in found] == [
        (STEPS[:1], "clean"),
        (STEPS[:2], "slip"),
        (STEPS, "slip"),
    ]
    assert (found[-1].suspect, found[-1].candidates) == (whole.suspect, whole.candidates)
    assert found[-1].p_clean == pytest.approx(whole.p_clean)


@pytest.mark.parametrize(
    "text",
    [
        "So 3 + 4 = 7.\nThen 7 * 2 = 14.\nThe answer is 14.",
        "So 3 + 4 = 7.\n\nThen 7 * 2 = 14.\nAnd 14 is even.\n\nThe answer is 14.",
        "Let's solve it:\n\n1. 3 + 4 = 7\n   which is odd\n2. 7 * 2 = 14\n3. Done: 14",
        "**Step 1: Add**\n\nWe get 7.\n\nIt is odd.\n\n**Step 2: Double**\n\nWe get 14.",
        "Step 1: 3 + 4 = 7. Step 2: 7 * 2 = 14. Step 3: 14.",
        "We have:\n$$\n3 + 4\n\n= 7\n$$\n\nRun:\n```\na = 1\n\nb = 2\n```\n\nSo 7.",
        "It is 7. Then it is 14. Done with 14.",
    ],
)
@pytest.mark.parametrize("size", [1, 5])
def test_steps_are_those_of_locate(text, size):
    *_, last = slipfinder.watch(stream(text, size))
    assert texts(last) == texts(slipfinder.locate(chat(text)))


PIECES = ["Step 1:", "Step 2: ", "1. ", "- ", "\n", "\n\n", " 29", " + 4", "$$", "```", ":", " so"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25), st.integers(1, 4))
def test_a_step_never_changes_and_no_number_is_lost(pieces, size):
    text = "7" + "".join(pieces)
    found = list(slipfinder.watch(stream(text, size)))
    for number, at in enumerate(found, 1):
        assert at.steps == found[-1].steps[:number]
    assert re.findall(r"\d", "".join(texts(found[-1]))) == re.findall(r"\d", text)


@given(st.lists(st.sampled_from([0.05, 0.4, 0.7, 0.95, 0.999]), min_size=1, max_size=12))
def test_the_running_verdict_is_that_of_locate(chances):
    tokens = []
    for number, chance in enumerate(chances):
        tokens += [{"token": f"{number + 20}", "logprob": math.log(chance)}]
        tokens += [{"token": "\n", "logprob": -0.001}]
    for number, at in enumerate(slipfinder.watch(stream("", tokens=tokens)), 1):
        own = tokens[: 2 * number]
        whole = slipfinder.locate(chat("".join(token["token"] for token in own), own))
        assert (at.verdict, at.suspect) == (whole.verdict, whole.suspect)
        assert at.candidates == whole.candidates
    assert number == len(chances)


def test_a_slip_is_told_before_the_next_step_is_written():
    source = iter(chunks())
    next(at for at in slipfinder.watch(source) if at.verdict == "slip")
    assert slipfinder.locate(list(source)).steps[0].text == STEPS[2].removeprefix("Step 3: ")


def test_a_stream_that_has_only_begun_is_no_slip():
    first = [{"token": "First", "logprob": math.log(0.2)}]
    assert slipfinder.locate(list(stream("", tokens=first))[:1]).verdict == "unclear"


def test_the_text_that_is_searched_does_not_grow(monkeypatch):
    sizes, cuts_at = [], growing.cuts_at
    monkeypatch.setattr(growing, "cuts_at", lambda m, t: sizes.append(len(t)) or cuts_at(m, t))
    assert len(list(slipfinder.watch(stream("So 1 + 1 = 2.\n" * 200)))) == 200
    assert max(sizes) < 40


def test_an_async_stream_with_a_check():
    async def source():
        for chunk in stream(TEXT.replace("29", "33")):
            yield chunk

    async def watched():
        return [at async for at in slipfinder.watch(source(), checks=["arithmetic"])]

    found = asyncio.run(watched())
    assert [at.verdict for at in found] == ["clean", "slip", "slip"]
    assert found[1].notes == ["Step 2: 36 - 5 = 33 is false."]


def test_unread_work_is_never_clean():
    sure = TEXT.replace("29", "31")
    assert list(slipfinder.watch(stream(sure)))[-1].verdict == "clean"
    assert list(slipfinder.watch(stream(sure, finish="length")))[-1].verdict == "unclear"
    thought = {"choices": [{"delta": {"reasoning_content": "So 5 + 5 = 11."}}]}
    assert {at.verdict for at in slipfinder.watch([thought, *stream(sure)])} == {"unclear"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([{"choices": [{"delta": {"content": TEXT}}]}], "no logprobs; request logprobs=true"),
        (["data: {}"], "chunk 1: not a piece"),
        ([{"error": {"message": "overloaded"}}], "chunk 1: the request failed: overloaded"),
        (chat(), "no stream"),
    ],
)
def test_what_cannot_be_watched(source, message):
    with pytest.raises(slipfinder.SlipfinderError, match=message):
        list(slipfinder.watch(source))


def test_a_check_keeps_to_its_most():
    stream = [
        {
            "choices": [
                {
                    "delta": {"content": text},
                    "logprobs": {"content": [{"token": text, "logprob": -0.1}]},
                }
            ]
        }
        for text in ["1 + 1 = 2", "\n"] * 5
    ]
    *_, last = slipfinder.watch(stream, split="lines", checks=[{"name": "arithmetic", "most": 2}])
    assert [bool(step.checks) for step in last.steps] == [True, True, False, False, False]
