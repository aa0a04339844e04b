"""Responses as applications log them, and the commands that take labelled logs."""

import json

import pytest
from support.responses import chat, entries

import slipfinder
from slipfinder._tasks.grading.traces import read_labelled

ASKED = [{"role": "user", "content": "Hi"}, {"role": "user", "content": "How many?"}]
PARTS = [{"role": "user", "content": [{"type": "text", "text": "How many?"}, {"type": "image"}]}]


@pytest.mark.parametrize(
    "record",
    [
        {"request_id": "r1", "request": {"messages": ASKED}, "response": chat(), "first_error": 2},
        {"id": "r1", "messages": PARTS, "response": chat() | {"first_error": 2}},
        {"id": "r1", "prompt": "How many?", "response": {"body": chat()}, "first_error": 2},
        {"id": "r1", "prompt": "no", "problem": "How many?", "response": chat(), "first_error": 2},
    ],
)
def test_a_wrapper_gives_the_id_the_problem_and_the_label(write, record):
    (trace,) = read_labelled(write([record]))
    assert (trace.id, trace.problem, trace.label.first_error) == ("r1", "How many?", 2)


@pytest.mark.parametrize(("weak", "verdict"), [("41", "unclear"), (None, "clean")])
def test_a_doubtful_number_before_the_steps_is_never_clean(weak, verdict):
    text = "The answer is 41. Here is why:\n\n1. 3 * 12 = 36\n2. 36 - 5 = 31"
    found = slipfinder.locate(chat(text, entries(text, weak)), split="list")
    assert (len(found.steps), found.verdict, bool(found.notes)) == (2, verdict, bool(weak))


def test_labels_count_the_steps_of_the_chosen_split(cli, write, tmp_path):
    text = "Step 1: 3 + 4 = 7\nso 7 + 22 = 29\nStep 2: 29 + 1 = 30"
    rows = [chat(text, name=str(n)) | {"first_error": 2} for n in range(12)]
    rows += [
        chat(text, entries(text, None), name=f"c{n}") | {"first_error": None} for n in range(6)
    ]
    file, out, lines = write(rows), tmp_path / "calibration.json", ("--split", "lines")
    metrics = json.loads(cli("evaluate", file, *lines, "--json").out)
    assert metrics["localization"]["all"]["first"]["first-slip"] == 1
    assert cli("calibrate", file, *lines, "--out", out).status == 0
    assert slipfinder.Calibration.load(out).longest == 3
    done = cli("locate", file, *lines, "--calibration", out, "--signal", "result", "--json")
    assert done.rows()[0]["suspect"] == 2


def test_a_page_replaces_only_a_page(cli, write, tmp_path):
    first, second = write([chat()], "a.jsonl"), write([chat()], "b.jsonl")
    assert "holds something else" in cli("locate", "--html", first, second).err
    assert "holds something else" in cli("calibrate", second, "--out", first).err
    assert first.read_bytes() == second.read_bytes()
    assert [cli("locate", first, "--html", tmp_path / "p.html").status for _ in "12"] == [0, 0]


def test_an_index_that_a_logger_made_text():
    response = chat()
    response["choices"][0]["index"] = "0"
    assert slipfinder.locate(response).id == "chat-1"
