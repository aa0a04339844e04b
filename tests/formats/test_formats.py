"""More inputs of each kind in the field fixtures, built here from one known response."""

import json
import math
from types import SimpleNamespace

import pandas as pd
import pytest
from support.responses import STEPS, TEXT, chat, chunks, entries, legacy

import slipfinder
from slipfinder._formats.reading import read_file
from slipfinder._trace.text.steps import TextSettings

USAGE = {"prompt_tokens": 1, "completion_tokens": 9}
HEAD = {"id": "chat-1", "object": "chat.completion.chunk", "model": "m"}


def legacy_chunks(**more):
    pieces = [legacy([entry], entry["token"], None) | more for entry in entries()]
    return [*pieces, legacy(entries()[:1], "", "stop") | more | {"choices": [END]}]


END = {"index": 0, "text": "", "logprobs": None, "finish_reason": "stop"}


def vllm_output():
    def weighed(entry):
        tops = enumerate(reversed(entry["top_logprobs"]))
        return {n: SimpleNamespace(logprob=t["logprob"], decoded_token=t["token"]) for n, t in tops}

    logprobs = [weighed(entry) for entry in entries()]
    output = SimpleNamespace(text=TEXT, token_ids=[0] * len(logprobs), logprobs=logprobs)
    return SimpleNamespace(request_id="0", prompt="How many?", outputs=[output])


def together():
    def piece(entry):
        choice = {"delta": {"content": entry["token"]}, "logprobs": entry["logprob"]}
        return HEAD | {"choices": [choice]}

    return [*map(piece, entries()), chunks()[-1]]


TRIPLES = [[entry["logprob"], 7, entry["token"]] for entry in entries()]
TGI = [{"id": 7, "text": entry["token"], "logprob": entry["logprob"]} for entry in entries()]
SAME = {
    "usage chunk": [*chunks(), HEAD | {"choices": [], "usage": USAGE}],
    "empty delta after the end": [*chunks(), HEAD | {"choices": [{"delta": {}}], "usage": USAGE}],
    "a second end": [*chunks(), chunks()[-1]],
    "filter first": [{"id": "", "choices": [], "prompt_filter_results": []}, *chunks()],
    "usage in every chunk": legacy_chunks(usage=USAGE),
    "float logprobs": together(),
    "vllm objects": vllm_output(),
    "sglang": {
        "text": TEXT,
        "meta_info": {"output_token_logprobs": TRIPLES, "finish_reason": {"type": "stop"}},
    },
    "tgi": {"generated_text": TEXT, "details": {"tokens": TGI, "finish_reason": "eos_token"}},
    "langchain": {"content": TEXT, "response_metadata": {"logprobs": {"content": entries()}}},
    "entries": entries(),
    "pairs": [(entry["token"], entry["logprob"]) for entry in entries()],
}


@pytest.mark.parametrize("name", SAME)
def test_each_shape_gives_the_same_steps(name):
    found = slipfinder.locate(SAME[name])
    assert [step.text for step in found.steps] == STEPS
    assert (found.suspect, found.verdict, found.scored, found.doubts) == (2, "slip", 1, [])


def test_parquet_reads_like_json_lines(cli, write, tmp_path):
    rows = [chat(name="a"), chat(name="b")]
    pd.DataFrame(rows).to_parquet(tmp_path / "log.parquet")
    assert cli("locate", tmp_path / "log.parquet", "--json").out == (
        cli("locate", write(rows), "--json").out
    )


def test_a_tool_turn_is_skipped_and_fails_nothing(cli, write):
    call = chat(None, [], "tool_calls", tool_calls=[{"id": "1"}])
    done = cli("locate", write([call, chat()]), "--json")
    assert (done.status, [row["suspect"] for row in done.rows()]) == (0, [None, 2])
    assert "tool call" in done.err


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": TEXT}]},
        {"problem": "Q", "solution": "The reference.", "model_output": TEXT},
        {"question": "Q", "solution": "The reference.", "generations": [TEXT]},
    ],
)
def test_the_models_answer_is_read_and_never_the_reference(write, record):
    ((_, trace),) = read_file(write([record]), TextSettings())
    assert (trace.problem, [step.text for step in trace.steps]) == ("Q", STEPS)


def with_doubt(before, weak, after, rival):
    def entry(text, chance, *others):
        tops = [{"token": t, "logprob": math.log(p)} for t, p in ((text, chance), *others)]
        return tops[0] | {"top_logprobs": tops}

    sure = [entry(text, 0.999) for text in ("Step 1: We start.\n", "Step 2: ", before)]
    tokens = [*sure, entry(weak, 0.05, (rival, 0.949)), entry(after, 0.999)]
    return slipfinder.locate(chat("".join(t["token"] for t in tokens), tokens))


@pytest.mark.parametrize(
    "parts",
    [
        ("So Tom is a", " reptile", ".", " mammal"),
        ("The claim is", " false", ".", " true"),
        ("x = $", "-", "17$", "1"),
        ("It is", " -", "17.", " "),
        ("It is 1", ".", "5 kg", "0"),
        ("It is 2e", "-", "5", "5"),
        ("答えは", "七", "です", "八"),
        ("It is ", "٧", ".", "٨"),
        ("So 4", " +", " 3 = 7", " -"),
    ],
)
def test_a_doubtful_result_of_any_kind_is_a_slip(parts):
    found = with_doubt(*parts)
    assert (found.verdict, found.suspect, found.steps[1].weakest.text) == ("slip", 2, parts[1])


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [
        (("We", " now", " have 3 + 4 = 7.", " then"), "clean"),
        (("The", " small", " box holds 7.", " little"), "unclear"),  # which it cannot know
        (("So 4", " ×", " 3 = 12", " *"), "clean"),
    ],
)
def test_doubt_about_wording_convicts_nothing(parts, verdict):
    assert with_doubt(*parts).verdict == verdict


def test_doubt_between_two_facts_of_the_problem_stops_a_clean():
    def verdict(rival):
        tokens = [(" It", 0, []), (" sells", math.log(0.5), [rival]), (" 4, so 6.\nDone: 6", 0, [])]
        logged = [
            {"token": t, "logprob": p, "top_logprobs": [{"token": o, "logprob": -0.8} for o in top]}
            for t, p, top in tokens
        ]
        response = chat("".join(entry["token"] for entry in logged), logged)
        return slipfinder.locate(
            response | {"problem": "It has 10. It buys 3. It sells 4."}
        ).verdict

    assert (verdict(" buys"), verdict("Sells")) == ("unclear", "clean")


@pytest.mark.parametrize("mark", ["Step {} of 3:", "[Step {}]", "**Step {}/3**", "Schritt {}:"])
def test_step_marks(mark):
    lines = [f"{mark.format(n)} So {n} + 1 = {n + 1}.\nGood." for n in (1, 2, 3)]
    found = slipfinder.locate(chat(text := "\n".join(lines), entries(text)))
    assert [step.text for step in found.steps] == lines


def test_the_weakest_token_follows_the_signal(cli, write):
    tokens = entries()
    tokens[-2] = tokens[-2] | {"logprob": -5}
    file = write([chat(tokens=tokens)])
    shown = [cli("locate", file, "--signal", signal).out for signal in ("result", "min")]
    assert "for 'result': '29'" in shown[0]
    row = json.loads(cli("locate", file, "--signal", "min", "--json").out)
    assert row["steps"][2]["weakest"]["text"] == " left"
