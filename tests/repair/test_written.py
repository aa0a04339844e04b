"""Solutions that come as text: scoring them, and redoing them."""

import json

import pytest
from support.tiny import SMOL, save_tiny

from slipfinder._models.writing import Draft, write
from slipfinder._repair.rewrite import final_answer, weigh

MODEL = ("--model", f"{SMOL['name']}@{SMOL['revision']}", "--dtype", "float32")
PROBLEM = "Tom has 2 apples and buys 2 more. Then he buys 1 more. How many has he?"
STEPS = ["First he has 2 + 2 = 4 apples.", "Then he has 4 + 1 = 873 apples."]


def test_plain_text_is_scored_by_a_model(cli, write):
    file = write("\n".join(STEPS), "solution.txt")
    assert "--model" in cli("locate", file).err
    (row,) = cli("locate", file, *MODEL, "--problem", PROBLEM, "--json").rows()
    assert [step["text"] for step in row["steps"]] == STEPS
    assert row["suspect"] == 2
    assert row["steps"][1]["weakest"]["text"] in "873"


def test_a_trace_past_the_context_is_reported_and_not_cut(cli, write, tmp_path):
    model = save_tiny(tmp_path / "short", "llama", context=40)
    file = write(
        [{"id": str(n), "problem": "p", "steps": ["1 + 1 = 2"] * n, "label": 0} for n in (1, 30)]
    )
    done = cli("evaluate", file, "--model", model, "--json")
    assert [json.loads(done.out)[key] for key in ("chains", "left_out")] == [1, 1]
    assert "30 is left out" in done.err
    done = cli("locate", file, "--model", model, "--json")
    assert (done.status, len(done.rows())) == (2, 1)
    assert "past the model's context of 40" in done.err


def test_repair_shows_both_versions_and_leaves_the_file(cli, write):
    file = write([{"problem": PROBLEM, "steps": STEPS}])
    before = file.read_bytes()
    out = cli("repair", file, *MODEL, "--samples", 2, "--max-tokens", 8).out
    assert f"kept:\n    {STEPS[0]}\nold, from step 2:\n    {STEPS[1]}\nnew:\n" in out
    assert file.read_bytes() == before


def test_greedy_writing_is_transformers_own(smol):
    from transformers import AutoModelForCausalLM

    plain = AutoModelForCausalLM.from_pretrained(smol.model.name_or_path, dtype="float32")
    prompt = smol.chat([{"role": "user", "content": "What is 2 + 2?"}])
    ids = smol.tokenizer(prompt, return_tensors="pt")
    expected = plain.generate(**ids, max_new_tokens=6, do_sample=False)[0, ids.input_ids.shape[1] :]
    assert write(smol, [prompt], [0], 0, 6)[0].text == smol.tokenizer.decode(expected)


@pytest.mark.parametrize(
    ("endings", "accepted"),
    [
        (["5", "5", "6"], True),
        (["5", "6", "7"], False),
        (["5", "5", "9"], False),
        (["9"] * 3, False),
    ],
)
def test_only_agreement_is_evidence(endings, accepted):
    assert weigh("So 9.", [Draft(f"So {end}.", True, 3) for end in endings]).accepted == accepted
    assert not weigh("So 9.", [Draft(f"So {end}.", False, 3) for end in endings]).accepted


def test_final_answers():
    texts = ["3 + 4\nSo $1,200.50.\n$$", "It is -10.", "Step 6: So it is Alice!"]
    assert [*map(final_answer, texts)] == ["1200.5", "-10", "so it is alice"]
