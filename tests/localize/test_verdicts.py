"""`clean` means clean, and nothing is named without evidence."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.simulate import records, simulate, trace

import slipfinder

FIELD = Path(__file__).parents[1] / "fixtures/field-4"
HIGH = st.floats(0.9, 1)


def field(name):
    return json.loads((FIELD / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["unlikely_word_in_code", "unlikely_word_in_prose"])
def test_an_unlikely_word_counts(name):
    found = slipfinder.locate(field(name))
    assert (found.verdict, min(step.confidence for step in found.steps) < 0.5) == ("unclear", True)
    assert found.steps[found.suspect - 1].weakest.text in (" False", " boil")


def response(*tokens):
    """Each token is a text that the model was sure of, or one at 2% with its rival."""
    entries = []
    for token in tokens:
        text, rival = (token, None) if isinstance(token, str) else token
        top = [{"token": rival, "logprob": math.log(0.96)}] if rival else []
        entries.append(
            {"token": text, "logprob": math.log(0.02 if rival else 0.999), "top_logprobs": top}
        )
    message = {"role": "assistant", "content": "".join(each["token"] for each in entries)}
    choice = {"message": message, "finish_reason": "stop", "logprobs": {"content": entries}}
    return {"object": "chat.completion", "choices": [choice]}


@pytest.mark.parametrize(
    ("own", "rival", "verdict"),
    [
        (" and", " or", "unclear"),
        (" <", " >", "unclear"),
        (" the", " not", "unclear"),
        (" links", " rechts", "unclear"),
        (" so", " then", "clean"),
        (" Left", " left", "clean"),
        (",", ".", "clean"),
    ],
)
def test_doubt_counts_unless_it_is_shown_to_be_wording(own, rival, verdict):
    assert (
        slipfinder.locate(response("It is", " a", (own, rival), " b", " here.")).verdict == verdict
    )


def test_a_placeholder_is_missing_evidence_in_a_stream_too():
    whole = field("sentinel_with_stale_alternatives")
    entries = whole["choices"][0]["logprobs"]["content"]
    choices = [{"delta": {"content": e["token"]}, "logprobs": {"content": [e]}} for e in entries]
    choices[-1]["finish_reason"] = "stop"
    chunks = [{"id": "a", "object": "chat.completion.chunk", "choices": [c]} for c in choices]
    for found in (
        slipfinder.locate(whole),
        slipfinder.locate(chunks),
        [*slipfinder.watch(chunks)][-1],
    ):
        assert (found.verdict, bool(found.doubts)) == ("unclear", True)


@pytest.fixture(scope="module")
def blind_to_scores():
    """A calibration that has learned to put no weight on the check."""
    rows = records(simulate(400, 0))
    return slipfinder.calibrate(
        [row | {"scores": dict.fromkeys("ab", [1] * len(row["confidences"]))} for row in rows],
        checks=["scores"],
    )


@given(steps=st.lists(st.tuples(HIGH, HIGH, HIGH), min_size=1, max_size=5), data=st.data())
def test_no_0_is_ever_clean(blind_to_scores, steps, data):
    columns = list(map(list, zip(*steps, strict=True)))
    which, step = data.draw(st.integers(0, 2)), data.draw(st.integers(0, len(steps) - 1))
    columns[which][step] = 0
    record = {"confidences": columns[0], "scores": {"a": columns[1], "b": columns[2]}}
    found = slipfinder.locate(record, checks=["scores"])
    assert found.verdict != "clean"
    assert which == 0 or (found.verdict, found.suspect) == ("slip", step + 1)
    assert (
        slipfinder.locate(record, checks=["scores"], calibration=blind_to_scores).verdict != "clean"
    )


def test_the_verdicts_keep_their_promise_on_the_recorded_run(data):
    for found in slipfinder.evaluate(data("qwen35-4b-run/localize.json"))["verdicts"].values():
        assert found["clean_is_right"]["value"] >= 0.9
        assert found["slip_has_an_error"]["value"] >= 0.8


def test_a_calibration_keeps_the_promise():
    rng = np.random.default_rng(0)
    chances = rng.beta(1, 0.08, (1500, 3))  # each of a step's being right
    traces = [
        trace(own, np.flatnonzero(rng.random(3) > own) + 1, str(n)) for n, own in enumerate(chances)
    ]
    found = slipfinder.evaluate(records(traces))["verdicts"]["calibrated"]
    assert found["clean_is_right"]["value"] >= 0.9
    assert found["slip_has_an_error"]["value"] >= 0.8


def test_unclear_says_what_would_settle_it():
    found = slipfinder.locate([0.8, 0.95])
    assert (found.verdict, "slipfinder calibrate" in found.notes[0]) == ("unclear", True)


def test_saying_unclear_costs_our_rule_no_f1():
    rows = [
        {
            "problem": f"p{n}",
            "confidences": [0.85, 0.6 if n % 2 else 0.85],
            "first_error": 2 if n % 2 else None,
        }
        for n in range(40)
    ]
    found = slipfinder.evaluate(rows)
    assert found["verdicts"]["first-slip"]["answered"]["value"] == 0
    assert {row["f1"]["value"] for row in found["methods"] if row["source"] == "slipfinder"} == {1}


@pytest.mark.parametrize("traces", [1, 5])
def test_with_no_evidence_no_suspect_and_no_chance_is_shown(cli, write, tmp_path, traces):
    path, page = write([{"steps": ["1 + 1 = 2", "So two."]}] * traces), tmp_path / "page.html"
    out = cli("locate", path, "--check", "arithmetic", "--html", page).out
    shown = out.replace("holds 0.50", "")
    assert not any(words in shown for words in ("best guess", ">", "0.", "1 of 2"))
    assert page.read_text().count('"suspect": null') == traces
