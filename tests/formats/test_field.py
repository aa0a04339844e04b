"""Inputs in the shapes of public reports and files. Their right results are model-labelled."""

import json
from pathlib import Path

import pytest

from slipfinder._formats.reading import read_file
from slipfinder._trace.text.steps import TextSettings

FIELD = Path(__file__).parents[1] / "fixtures/field"
CASES = json.loads((FIELD / "expected.json").read_text())
WRITTEN = [name for name, case in CASES.items() if "--model" in case["args"]]
REFUSED = {
    "token_ids_only.json": "tokens are ids",
    "csv_row_id_splits_traces.csv": "conversation_id",
}


def located(cli, name):
    done = cli("locate", FIELD / name, "--json", *CASES[name]["args"])
    assert (done.status, done.err) == (0, "")
    return done.rows()


@pytest.mark.parametrize("name", sorted(CASES.keys() - {*WRITTEN, *REFUSED}))
def test_the_right_result(cli, name):
    right, rows = CASES[name]["right"], located(cli, name)
    found = rows[0] | {"traces": len(rows), "steps": len(rows[0]["steps"])}
    if name == "structured_output_steps.json":
        found["steps"] -= 1  # the final answer's
    for key in ("traces", "steps", "suspect"):
        assert right.get(key) in (None, found[key])
    if verdict := right.get("verdict"):
        assert (found["verdict"] == verdict.removeprefix("not ")) != verdict.startswith("not ")
    if confidences := right.get("confidences"):
        assert [s["confidence"] for s in rows[0]["steps"]] == pytest.approx(confidences, abs=0.02)
    assert not any(
        "<|" in step["text"] or "reasoning>" in step["text"] for step in rows[0]["steps"]
    )


@pytest.mark.parametrize("name", WRITTEN)
def test_text_alone(cli, name):
    ((_, trace),) = read_file(FIELD / name, TextSettings())
    assert [step.text for step in trace.steps] == [
        "Step 1: 14 + 9 = 23",
        "Step 2: 23 * 3 = 66",
        "Step 3: 66 - 6 = 60",
    ]
    assert trace.problem.startswith("Add 14") or name.startswith("deepconf")
    assert (trace.label and trace.label.first_error) == CASES[name]["right"].get("first_error")
    assert "--model" in cli("locate", FIELD / name).err


@pytest.mark.parametrize(("name", "words"), REFUSED.items())
def test_refusals(cli, name, words):
    done = cli("locate", FIELD / name)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_what_is_said_of_them(cli):
    (row,) = located(cli, "leadin_joins_previous_step.json")
    assert row["steps"][row["suspect"] - 1]["text"].startswith("The afternoon has")
    (row,) = located(cli, "weakest_token_ignores_signal.json")
    assert (row["signal"], row["steps"][1]["weakest"]["text"]) == ("min", "Lia")
    (row,) = located(cli, "only_last_chunk_logprobs.json")
    assert row["scored"] == pytest.approx(2 / 57)
    assert row["doubts"][0].startswith("Almost none of it was scored")
    (row,) = located(cli, "echoed_prompt_blamed.json")
    assert row["left_out"] == ["the prompt, which it echoes"]
