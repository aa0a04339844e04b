"""Writing, scoring and reading states on every engine, against a plain forward pass."""

from random import Random

import pytest
import torch
from safetensors.torch import save_file
from support.tiny import load_local, save_tiny
from transformers import AutoModelForCausalLM

from slipfinder._models.base import Generate, Inspect, Prompt, Rate, Score
from slipfinder._models.local import passages

ARCHITECTURES = ["llama", "sliding", "softcap", "llama4", "qwen3.5", "cacheless"]
HEAD = torch.linspace(-1, 1, 64).reshape(2, 32).sin()
WORDS = ["cat", "dog", "7", "42", "+", "Step", "a", "aa"]


def words(rng, most):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, most)))


def prompts(rng, count):
    """Each is new, or begins as an earlier one does, which it may repeat or cut short."""
    texts = ["aaa", "aaaa"]
    while len(texts) < count:
        start = rng.choice(["", *texts])[: rng.choice([5, 20, None])]
        texts.append(start + rng.choice(["", words(rng, 12)]) or "a")
    return [Prompt.asking(text)._replace(chat=False) for text in texts]


@pytest.fixture(scope="module", params=ARCHITECTURES)
def pair(request, tmp_path_factory):
    folder = save_tiny(tmp_path_factory.mktemp("tiny"), request.param)
    local = load_local(folder, dtype="float32")
    assert (local.engine.name == "reread") == (request.param in ("cacheless", "softcap", "llama4"))
    plain = AutoModelForCausalLM.from_pretrained(folder).eval().requires_grad_(False)
    save_file({"score.weight": HEAD}, folder / "head.safetensors")
    return local, plain


def ids_of(local, prompt):
    return local.tokenizer.encode(local.render(prompt))


@pytest.mark.parametrize("seed", range(3))
def test_writing(pair, seed):
    (local, plain), rng = pair, Random(seed)
    local.engine.pass_tokens = rng.choice([5, 64, 512])
    requests = [
        Generate(prompt, rng.randint(1, 7), stop=rng.choice([(), ("e",), (" ", "1")]))
        for prompt in prompts(rng, 9)
    ]
    for request, passage in zip(requests, local.generate(requests), strict=True):
        ids, chances, text = ids_of(local, request.prompt), [], ""
        while len(chances) < request.limit and not any(stop in text for stop in request.stop):
            chance, token = plain(torch.tensor([ids])).logits[0, -1].softmax(-1).max(-1)
            if token == local.tokenizer.eos_token_id:
                break
            ids, chances = [*ids, int(token)], [*chances, float(chance)]
            text += local.vocabulary.texts[token]
        assert "".join(token.text for token in passage.tokens) == text
        assert [token.probability for token in passage.tokens] == pytest.approx(chances, abs=1e-4)


def assert_scores(local, plain, requests):
    for request, passage in zip(requests, local.score(requests), strict=True):
        ids = torch.tensor(ids_of(local, request.prompt.then(request.text)))
        chances = plain(ids[None]).logits[0, :-1].softmax(-1).gather(1, ids[1:, None])[:, 0]
        found = [token.probability for token in passage.tokens]
        assert found == pytest.approx(chances[-len(found) :].tolist(), rel=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_scores_states_and_ratings(pair, seed):
    (local, plain), rng = pair, Random(seed)
    local.engine.pass_tokens = rng.choice([5, 64, 512])
    asked = prompts(rng, 9)
    assert_scores(local, plain, [Score(prompt, words(rng, 6)) for prompt in asked])
    states = local.inspect([Inspect(prompt, (0.5, 1.0), 2) for prompt in asked])
    ratings = local.rate(list(map(Rate, asked)))
    for prompt, state, rating in zip(asked, states, ratings, strict=True):
        ids = torch.tensor([ids_of(local, prompt)])
        layers = plain(ids, output_hidden_states=True).hidden_states
        expected = torch.cat([layers[1][0, -2:], layers[2][0, -2:]], -1).flatten()
        assert state.values == pytest.approx(expected.numpy(), abs=2e-3)
        assert rating.values == pytest.approx((HEAD @ layers[-1][0, -1]).softmax(-1), abs=1e-3)


def test_scoring_goes_on_when_the_work_on_logits_runs_out_of_memory(pair, monkeypatch):
    (local, plain), weighed = pair, passages.weighed
    local.engine.pass_tokens = 512

    def cramped(logits, *rest):
        if len(logits) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return weighed(logits, *rest)

    monkeypatch.setattr(passages, "weighed", cramped)
    assert_scores(local, plain, [Score(prompt, "cat 42 + 7") for prompt in prompts(Random(0), 4)])
    assert local.engine.pass_tokens <= 3


def test_a_recurrent_model_batches_prompts_of_unequal_length(tmp_path):
    rng, passes = Random(0), {"qwen3": [], "qwen3.5": []}
    questions = [" ".join(rng.choices("123456789", k=count)) for count in range(1, 49)]
    for architecture, own in passes.items():
        local = load_local(save_tiny(tmp_path / architecture, architecture), dtype="float32")
        assert len({local.count(Prompt.asking(question)) for question in questions}) == 48
        local.model.register_forward_hook(lambda *_, own=own: own.append(1))
        local.generate([Generate(Prompt.asking(question), 16) for question in questions])
    assert len(passes["qwen3.5"]) <= len(passes["qwen3"])


@pytest.mark.parametrize("failing", [1, 2, 3])
def test_running_out_of_memory_after_states_have_changed_loses_nothing(tmp_path, failing):
    local, calls = load_local(save_tiny(tmp_path, "qwen3.5"), dtype="float32"), []
    plain = AutoModelForCausalLM.from_pretrained(tmp_path).requires_grad_(False)
    asked, local.engine.pass_tokens = prompts(Random(1), 6), 16
    local.generate([Generate(prompt, 1) for prompt in asked[:3]])

    def cramped(*given):
        calls.append(given)
        if len(calls) == failing:
            raise torch.OutOfMemoryError("CUDA out of memory")

    local.model.model.layers[-1].register_forward_pre_hook(cramped)
    assert_scores(local, plain, [Score(prompt, "cat 42 + 7") for prompt in asked])
    assert len(calls) > failing


def test_the_pools_of_a_recurrent_model_stay_within_its_budget(tmp_path):
    local = load_local(save_tiny(tmp_path, "qwen3.5"), dtype="float32", memory_gb=5e-4)
    local.score([Score(prompt, "cat 42 + 7") for prompt in prompts(Random(0), 40)])
    pool = local.engine.pool
    assert local.overflows
    assert sum(each.nbytes for each in (pool.tensors | pool.states).values()) <= 5e-4 * 2**30
