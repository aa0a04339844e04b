"""What spares the host its work must change no result."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.tiny import SMOL, folder_of, load_local, tiny_tokenizer

from slipfinder._models.base import Generate, Prompt
from slipfinder._models.local import torch_kernels
from slipfinder._models.local.encoder import Encoder
from slipfinder._models.local.logits import highest, sample
from slipfinder._models.local.vocabulary import Vocabulary
from slipfinder._models.template import load_tokenizer
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._trace.trace import values_of

PIECES = [
    " ",
    "  ",
    "\n",
    "Step",
    " 1",
    "23",
    ":",
    " =",
    "'s",
    "é",
    "🍎",
    "<end>",
    "<|im_end|>",
    "a",
]


@pytest.fixture(scope="module", params=["digits", "triples", "joined", "sentencepiece", "smol"])
def encoder(request):
    is_real = request.param == "smol"
    tokenizer = load_tokenizer(folder_of(SMOL)) if is_real else tiny_tokenizer(request.param)
    return Encoder(tokenizer, Vocabulary(tokenizer, len(tokenizer)).texts, None)


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=20))
def test_a_growing_text_has_the_tokens_of_the_whole(encoder, pieces):
    texts = ["".join(pieces[:length]) for length in range(1, len(pieces) + 1)]
    assert encoder.can_cut
    assert [request.tokens for request in encoder.growing(texts)] == encoder.whole(texts)


def test_a_vocabulary_whose_tokens_span_spaces_is_not_cut():
    tokenizer = tiny_tokenizer("digits")
    tokenizer.add_tokens(["of the"])
    assert not Encoder(tokenizer, Vocabulary(tokenizer, len(tokenizer)).texts, None).can_cut


def test_highest_is_topk():
    logits = torch.randn(5, 64 * 200, generator=torch.Generator().manual_seed(0))
    logits[0, :30] += 10  # all in one group
    assert all(map(torch.equal, highest(logits, 20), logits.topk(20)))


def test_a_draw_picks_by_the_cumulative_probability():
    logits = torch.tensor([[0.2, 0.5, 0.3]] * 12).log()
    draws, temperatures = [0.1, 0.3, 0.69, 0.71, 0.71, 0.99] * 2, [1, 1, 1, 1, 0.5, 0] * 2
    assert sample(logits, temperatures, draws).tolist() == [0, 1, 1, 2, 1, 1] * 2


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(tiny_folder):
    local = load_local(tiny_folder, dtype="float32")
    requests = [Generate(Prompt.plain(f"Step {n % 2}:"), 9 + n, n % 3 / 2, n) for n in range(9)]
    alone = [local.generate([request])[0].text for request in requests]
    assert [passage.text for passage in local.generate(requests)] == alone


def test_chains_that_overflow_the_cache_take_turns(tiny_folder):
    task = make_task({"name": "totals"})
    problems = [draw(task, 0, 6, index) for index in range(16)]
    roomy, tight = (load_local(tiny_folder, dtype="float32", batch_size=16) for _ in range(2))
    tight.engine.resize(501 * tight.engine.slot_bytes)
    chains = [Decoder(model, make_scaffold(task)).decode(problems) for model in (roomy, tight)]
    assert list(map(values_of, chains[0])) == list(map(values_of, chains[1]))
    assert tight.overflows
    assert tight.engine.computed < 2 * roomy.engine.computed


def test_attention_in_parts_is_attention_at_once(tiny_folder, monkeypatch):
    local = load_local(tiny_folder, dtype="float32")
    requests = [Generate(Prompt.plain(f"Step {n}: 1 + 2"), 9) for n in range(9)]
    whole = [passage.text for passage in local.generate(requests)]
    monkeypatch.setattr(torch_kernels, "_CPU_CACHE", 1)
    assert [passage.text for passage in local.generate(requests)] == whole
