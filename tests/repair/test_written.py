"""Solutions that come as text: scoring them, and redoing them."""

import json

import pytest
from support.tiny import SMOL, save_tiny

from slipfinder._models.base import Draft
from slipfinder._models.local import load_local
from slipfinder._models.scoring import score
from slipfinder._models.writing import write
from slipfinder._readers.written import written
from slipfinder._repair.rewrite import weigh
from slipfinder._text.answer import final_answer
from slipfinder._text.steps import TextSettings
from slipfinder._trace import Written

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


def test_more_drafts_than_the_cache_holds_cost_no_more_tokens(tiny_folder):
    roomy, tight = (load_local(str(tiny_folder), dtype="float32") for _ in range(2))
    tight.engine._empty(slots=64)
    drafts = [write(model, ["Step 1:"] * 12, range(12), 1, 20) for model in (roomy, tight)]
    assert drafts[0] == drafts[1]
    assert tight.engine.computed < 1.2 * roomy.engine.computed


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


def test_redos_that_state_no_answer_are_no_evidence():
    assert not weigh("So 9.", [Draft("I hope this helps!", True, 3)] * 4).accepted
    assert "no redo ends in an answer" in weigh("So 9.", [Draft("", True, 0)] * 4).reason


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("3 + 4\nSo $1,200.50.\n$$", "1200.5"),
        ("It is -10.\nI hope this helps!", "-10"),
        ("So 20-3", "3"),
        (r"So it is $\frac{3}{2}$.", "3/2"),
        (r"\boxed{\sqrt{2} + 1}, after 3 steps", r"\sqrt{2} + 1"),
        (r"The final answer is $\boxed{\$18}$.", "18"),
        ("**Answer:** 42 pens.", "42"),
        ("The answer is 40 + 2 = 42", "42"),
        ("She has 3. So the answer is (A)", "(a)"),
        ("So the answer is ] )", "] )"),
        ("#### 1,000", "1000"),
        ("Step 6: So it is Alice!", None),
    ],
)
def test_final_answers(text, answer):
    assert final_answer(text) == answer


def test_a_text_is_read_as_it_was_written(smol):
    text = "Sure, here goes:\n\n1. 2 + 2 = 4\n2. 4 + 1 = 5"
    solution = written({"problem": PROBLEM, "solution": text}, "here", TextSettings())
    in_steps = score(smol, solution)
    whole = score(smol, Written("a", (text,), PROBLEM))
    assert len(solution.steps) == 2
    assert in_steps[-1].logprob == pytest.approx(whole[-1].logprob, abs=1e-4)


def test_odd_solutions(cli, write):
    rows = [{"solution": None}, {"steps": [""]}, {"steps": ["1 \ud83d", "2"], "label": None}]
    done = cli("locate", write(rows), *MODEL, "--json")
    assert ":1: give 'steps' as a list" in done.err
    assert ":2: its steps hold no text" in done.err
    assert [step["text"] for step in done.rows()[0]["steps"]] == ["1 ?", "2"]
