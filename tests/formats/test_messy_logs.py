"""What real logs contain."""

import json
import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.responses import (
    STEPS,
    TEXT,
    batch_row,
    chat,
    chunks,
    entries,
    gemini,
    legacy,
    ollama_stream,
)

from slipfinder import SlipfinderError, locate
from slipfinder._trace.tokens import Logged, place
from slipfinder._trace.trace import Token

SOUND = [step.confidence for step in locate(chat()).steps]


def changed(change, only=None):
    return [t | change(t) if only in (None, t["token"]) else t for t in entries()]


def assert_same(response, **options):
    found = locate(response, **options)
    assert [step.text for step in found.steps] == STEPS
    assert [step.confidence for step in found.steps] == pytest.approx(SOUND)
    return found


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (chat(tokens=[]), "no logprobs; request logprobs=true"),
        ({"choices": [{"text": "a"}]}, "request logprobs=5"),
        (
            {"candidates": [gemini()["candidates"][0] | {"logprobsResult": None}]},
            "responseLogprobs",
        ),
        (chat(None, [], refusal="I cannot."), "refused: I cannot."),
        (chat(None, [], "tool_calls", tool_calls=[{"id": "1"}]), "a tool call"),
        (
            batch_row("r7", 429, {"error": {"message": "slow down"}}),
            "r7 failed with status 429: slow",
        ),
        (
            {"custom_id": "r8", "response": None, "error": {"message": "expired"}},
            "r8 failed: expired",
        ),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "refused: SAFETY"),
        (
            chat(tokens=changed(lambda t: {"token": "token_id:123", "bytes": None})),
            "return_tokens_as",
        ),
        (chat(tokens=changed(lambda t: {"logprob": 0.9})), "above 0"),
        (chat(tokens=entries("Quite-other-words")), "for another text"),
        (chat(tokens=entries(TEXT.replace("3", "8"))), "for another text"),
        (chat(tokens=entries(f"{STEPS[0]}\n{STEPS[2]}")), "skip part of it"),
        ({"choices": []}, "no choices"),
        ([chat(), chat()], "one at a time"),
        ("log.json", "json.load"),
        ({"choices": [7]}, "malformed"),
        ({"hello": 1}, "its keys are: hello"),
    ],
)
def test_the_cause_is_named(response, message):
    with pytest.raises(SlipfinderError, match=message):
        locate(response)


@pytest.mark.parametrize(
    ("response", "note"),
    [
        (chat(tokens=changed(lambda t: {"logprob": 0.0})), "speculative decoding"),
        (chat(tokens=entries(weak=None), finish="length"), "length limit"),
        (chat(tokens=entries(weak=None), finish="abort"), "ended with 'abort'"),
        (chat(tokens=entries(STEPS[0])), "stop before its text"),
        (chunks()[:8], "stops without an end"),
        (chat(tokens=changed(lambda t: {"logprob": math.nan, "top_logprobs": []}, "29")), "NaN"),
    ],
)
def test_never_called_clean(response, note):
    found = locate(response)
    assert found.verdict == "unclear"
    assert note in found.notes[0]


@pytest.mark.parametrize("logprob", [-9999.0, -math.inf])
def test_a_token_too_unlikely_to_measure(cli, write, logprob):
    file = write([chat(tokens=changed(lambda t: {"logprob": logprob}, "29"))])
    (row,) = cli("locate", file, "--json").rows()
    assert (row["suspect"], row["verdict"]) == (2, "slip")
    assert row["steps"][1]["confidence"] < 0.01


def test_a_null_first_logprob():
    response = legacy()
    logprobs = response["choices"][0]["logprobs"]
    logprobs["token_logprobs"][0] = logprobs["top_logprobs"][0] = None
    assert "echoes the prompt" in assert_same(response).notes[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: {"token": t["token"].replace(" ", "Ġ").replace("\n", "Ċ"), "bytes": None},
        lambda t: {"token": t["token"].replace(" ", "▁").replace("\n", "<0x0A>"), "bytes": None},
        lambda t: {"token": "token_id:123", "top_logprobs": []},
        lambda t: {"top_logprobs": t["top_logprobs"] * 2},
        lambda t: {"top_logprobs": t["top_logprobs"][:-1]},
    ],
)
def test_other_ways_to_write_a_token(change):
    found = assert_same(chat(tokens=changed(change)))
    assert "29" not in dict(found.steps[1].weakest.alternatives)


def test_empty_and_closing_tokens():
    empty, end = ({"token": text, "logprob": -9.0, "bytes": []} for text in ("", "<|im_end|>"))
    assert_same(chat(tokens=[empty, *entries(), end, empty]))


@pytest.mark.parametrize("in_content", [True, False])
def test_thinking(in_content):
    thinking = "<think>\nIs it 3 + 12 = 15?\n\nNo, multiply.\n</think>\n\n"
    response = chat(thinking * in_content + TEXT, entries(thinking, "15") + entries())
    assert "thinking is left out" in assert_same(response).notes[-1]
    included = locate(response, thinking=True)
    assert (included.steps[0].text, included.suspect) == ("Is it 3 + 12 = 15?", 1)


def test_a_prefill_keeps_its_step_numbers():
    found = locate(chat(TEXT, entries(TEXT[TEXT.index(" 36 -") :])))
    assert (found.suspect, found.steps[0].confidence) == (2, 1)


@given(st.text("ab1 é答🍎\n", min_size=1, max_size=30).map(lambda t: f"<{t}>"), st.data())
@pytest.mark.parametrize("log", ["bytes", "escaped", "replaced"])
def test_tokens_cut_at_any_byte_line_up(log, text, data):
    raw = text.encode()
    cuts = sorted(data.draw(st.sets(st.integers(1, len(raw) - 1))) | {0, 1, len(raw) - 1, len(raw)})
    pieces = [raw[a:b] for a, b in pairwise(cuts)]
    names = [p.decode(errors="replace") for p in pieces]
    if log == "escaped":
        names = [
            n if "\ufffd" not in n else "bytes:" + "".join(f"\\x{b:02x}" for b in p)
            for n, p in zip(names, pieces, strict=True)
        ]
    placed = place(
        [
            Logged(Token(n, 0.5), p if log == "bytes" else None)
            for n, p in zip(names, pieces, strict=True)
        ],
        text,
    )
    assert placed.text == "".join(token.text for token in placed.tokens) == text
    if log != "replaced":  # each character goes to the token that holds its first byte
        starts = {len(text[:i].encode()): character for i, character in enumerate(text)}
        expected = ["".join(starts.get(at, "") for at in range(a, b)) for a, b in pairwise(cuts)]
        assert [token.text for token in placed.tokens] == expected


@pytest.mark.parametrize("broken", [0, 2, 4])
def test_a_broken_line_is_named_and_the_rest_is_read(cli, write, broken):
    lines = [json.dumps(chat(name=str(number))) for number in range(5)]
    lines[broken] = lines[broken][:50]
    done = cli("locate", write("\n".join(lines)), "--json")
    assert (done.status, len(done.rows())) == (2, 4)
    assert f"input.jsonl:{broken + 1}: not valid JSON" in done.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no trace"),
        ("[" * 100_000, "nesting"),
        (b"PK\x03\x04\0\0", "not a text file"),
        (b"\x1f\x8b\x08", "cannot read"),
    ],
)
def test_files_that_cannot_be_read(cli, write, content, message):
    done = cli("locate", write(content))
    assert done.status == 2
    assert message in done.err


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(
                st.sampled_from(
                    [
                        "choices",
                        "message",
                        "content",
                        "logprobs",
                        "steps",
                        "confidences",
                        "candidates",
                        "output",
                    ]
                ),
                inner,
                max_size=3,
            )
        ),
    )
)
def test_any_json_gives_an_answer_or_a_clear_error(value):
    try:
        assert locate(value).suspect >= 1
    except SlipfinderError as error:
        assert str(error)  # noqa: PT017


@pytest.mark.parametrize("copies", [1, 30])
def test_control_characters_and_markup_never_act_on_the_terminal(cli, write, copies):
    text = "Step 1: \x1b[2J\x9b\u202e[/bold] 29\x07\nStep 2: 4"
    done = cli(
        "locate",
        write([chat(text, name="\x1b]0;x")] * copies + [chat(None, [], refusal="\x1b[2J")]),
    )
    assert not set(done.out + done.err) & set("\x1b\x9b\x07\u202e")
    assert "[/bold]" in done.out


def test_the_summary_puts_the_most_doubtful_first(cli, write):
    chains = {"fine": [0.99], "bad": [0.2], "worse": [0.1], "torn": [0.7, 0.55]}
    out = cli("locate", write([{"id": k, "confidences": v} for k, v in chains.items()])).out
    assert [line.split()[0] for line in out.splitlines()[1:5]] == ["worse", "bad", "torn", "fine"]
    assert "4 traces: 2 slip, 1 unclear, 1 clean." in out


@pytest.mark.parametrize(
    ("text", "weak", "other"), [("12 - 17 = 5", "5", "-"), ("17 - 12 = -5", "-", "5")]
)
def test_a_wrong_sign_is_no_matter_of_wording(text, weak, other):
    tokens = entries(text, None)
    doubtful = next(token for token in reversed(tokens) if token["token"] == weak)
    doubtful |= {"logprob": -4, "top_logprobs": [{"token": other, "logprob": -0.02}]}
    assert locate(chat(text, tokens)).verdict == "slip"


def test_a_stream_that_lost_a_piece_is_not_clean(cli, write):
    lines = [
        f"data: {json.dumps(chunk)}"[: 40 if '"29"' in json.dumps(chunk) else None]
        for chunk in chunks()
    ]
    (row,) = cli("locate", write("\n".join(lines)), "--json").rows()
    assert row["verdict"] == "unclear"


def test_an_unfinished_stream_lends_nothing_to_the_next_response(cli, write):
    done = cli("locate", write([*ollama_stream()[:5], chat(tokens=[])]), "--json")
    assert "no logprobs" in done.err
    assert "without an end" in done.judged()[0]["notes"][0]


def test_a_refused_choice_leaves_the_others_their_numbers():
    response = chat()
    response["choices"] += [
        c["choices"][0] | {"index": i}
        for i, c in ((1, chat("29")), (2, chat(None, [], refusal="No.")))
    ]
    assert len(locate(response, choice=1).steps) == 1
    with pytest.raises(SlipfinderError, match="refused"):
        locate(response, choice=2)


@pytest.mark.parametrize("banner", ["starting run", "[2026-01-01] starting", '0.3]}\n{"a\n{"b'])
def test_lines_before_the_log_are_named_too(cli, write, banner):
    done = cli("locate", write(banner + '\n{"confidences": [0.9]}' * 2), "--json")
    assert (done.status, len(done.judged())) == (2, 2)
