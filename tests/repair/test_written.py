"""Solutions that come as text: scoring them, and redoing them."""

import json
from dataclasses import replace

import pytest
from support.tiny import SMOL, load_local, save_tiny, scored

from slipfinder._api.scorer import Scorer
from slipfinder._formats.files.documents import Document
from slipfinder._formats.plain import of_confidences
from slipfinder._formats.reading import read_records
from slipfinder._localize.locator import Locator
from slipfinder._models.base import Generate, Passage, Prompt
from slipfinder._models.driver import run
from slipfinder._models.scoring import with_tokens
from slipfinder._repair.guided.repairer import Repairer
from slipfinder._tasks.grading.answers import final_answer
from slipfinder._trace.text.steps import TextSettings

MODEL = ("--model", f"{SMOL['name']}@{SMOL['revision']}", "--dtype", "float32")
PROBLEM = "Tom has 2 apples and buys 2 more. Then he buys 1 more. How many has he?"
STEPS = ["First he has 2 + 2 = 4 apples.", "Then he has 4 + 1 = 873 apples."]


def test_plain_text_is_scored_by_a_model(cli, write):
    file = write("\n".join(STEPS), "solution.txt")
    assert "--model" in cli("locate", file).err
    (row,) = cli("locate", file, *MODEL, "--problem", PROBLEM, "--json").rows()
    assert [step["text"] for step in row["steps"]] == STEPS
    assert row["suspect"] == 2
    weakest = row["steps"][1]["weakest"]
    assert weakest["text"] in ("8", "7", "3")
    assert weakest["probability"] < 0.05


def test_a_trace_past_the_context_is_reported_and_not_cut(cli, write, tmp_path):
    model = save_tiny(tmp_path / "short", "llama", context=40)
    file = write(
        [{"id": str(n), "problem": "p", "steps": ["1 + 1 = 2"] * n, "label": 0} for n in (1, 30)]
    )
    done = cli("evaluate", file, "--model", model, "--json")
    assert [json.loads(done.out)[key] for key in ("chains", "left_out")] == [1, 1]
    assert "30 is left out" in done.err
    done = cli("locate", file, "--model", model, "--json")
    assert (done.status, len(done.judged())) == (2, 1)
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
    prompt = Prompt.asking("What is 2 + 2?")
    ids = smol.tokenizer(smol.render(prompt), return_tensors="pt")
    options = {"do_sample": False, "return_dict_in_generate": True, "output_logits": True}
    theirs = plain.generate(**ids, max_new_tokens=6, **options)
    text = smol.tokenizer.decode(theirs.sequences[0, ids.input_ids.shape[1] :])
    whole, stopped = smol.generate([Generate(prompt, 6), Generate(prompt, 6, stop=(text[4:8],))])
    assert (whole.text, whole.finished, stopped.text, stopped.finished) == (
        text,
        False,
        text[:4],
        True,
    )
    chances = [float(logits.softmax(-1).max()) for logits in theirs.logits]
    assert [token.probability for token in whole.tokens] == pytest.approx(chances, abs=1e-4)


def test_more_drafts_than_the_cache_holds_cost_no_more_tokens(tiny_folder):
    roomy, tight = (load_local(str(tiny_folder), dtype="float32") for _ in range(2))
    tight.engine._empty(slots=64, state_slots=0)
    requests = [Generate(Prompt.plain("Step 1:"), 20, 1, seed) for seed in range(12)]
    drafts = [[passage.text for passage in model.generate(requests)] for model in (roomy, tight)]
    assert drafts[0] == drafts[1]
    assert tight.engine.computed < 1.2 * roomy.engine.computed


class Scripted:
    """Sample n is text n. A token is a character."""

    def __init__(self, texts, finished=True):
        self.texts, self.finished, self.batches = texts, finished, []

    def render(self, prompt):
        return prompt.paragraphs()

    def describe(self):
        return {}

    def generate(self, requests):
        self.batches.append(requests)
        texts = (self.texts[request.seed] for request in requests)
        return [Passage(text, (), 0, len(text), self.finished) for text in texts]


def proposed(model, steps, samples):
    """The vote among redos of the last step."""
    scorer = Scorer(None)
    scorer.model = model
    trace = of_confidences({"steps": steps, "confidences": [*[1] * (len(steps) - 1), 0.1]})
    repairer = Repairer(scorer, Locator(), None, samples, 512, 0)
    return repairer.each([replace(trace, problem="p")])[0]


def proposal(texts, finished=True):
    return proposed(Scripted(texts, finished), ["So 9."], len(texts))


def test_redos_share_a_batch_and_the_kept_steps_and_are_metered():
    model = Scripted(["So 5.", "It is 5."])
    found = proposed(model, ["A 2.", "So 9."], 2)
    assert [[request.prompt.prefill for request in batch] for batch in model.batches] == [
        ["A 2.\n"] * 2
    ]
    assert (found.text, found.accepted, found.tokens) == ("A 2.\nSo 5.", True, 13)
    assert "2 of 2 redos end in 5, and 0 in the old 9" in found.reason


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
    assert proposal([f"So {end}." for end in endings]).accepted == accepted
    assert not proposal([f"So {end}." for end in endings], finished=False).accepted


def test_redos_that_state_no_answer_are_no_evidence():
    assert not proposal(["I hope this helps!"] * 4).accepted
    assert "no redo ends in an answer" in proposal([""] * 4).reason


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
        ("She has 3. So the answer is (A)", "A"),
        ("So the answer is ] )", "] )"),
        ("#### 1,000", "1000"),
        ("Step 6: So it is Alice!", None),
    ],
)
def test_final_answers(text, answer):
    assert final_answer(text) == answer


def test_a_text_is_read_as_it_was_written(smol):
    text = "Sure, here goes:\n\n1. 2 + 2 = 4\n2. 4 + 1 = 5"
    ((_, solution),) = read_records(
        [Document("", {"problem": PROBLEM, "solution": text})], TextSettings()
    )
    _, last = run(with_tokens(smol, solution)).steps
    (whole,) = scored(smol, PROBLEM, [text])
    assert last.tokens[-1].probability == pytest.approx(whole[-1].probability, abs=1e-4)


def test_odd_solutions(cli, write):
    rows = [{"solution": None}, {"steps": [""]}, {"steps": ["1 \ud83d", "2"], "label": None}]
    done = cli("locate", write(rows), *MODEL, "--json")
    assert ":1: give 'steps' as a list" in done.err
    assert ":2: its steps hold no text" in done.err
    assert [step["text"] for step in done.judged()[0]["steps"]] == ["1 ?", "2"]


def test_a_check_says_where_repair_starts(cli, write, tiny_folder):
    file = write([{"problem": PROBLEM, "steps": STEPS, "confidences": [0.99, 0.99]}])
    command = "repair", file, "--model", tiny_folder, "--max-tokens", 2, "--json"
    assert cli(*command).rows()[0]["old"] == []
    assert cli(*command, "--check", "arithmetic").rows()[0]["old"] == STEPS[1:]
