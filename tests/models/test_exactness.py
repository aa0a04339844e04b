"""Each engine against plain forward passes, one chain at a time."""

import math
import re

import pytest
import torch
from support.tiny import SMOL, folder_of, load_local, save_tiny, scored
from transformers import AutoModelForCausalLM

from slipfinder._errors import SlipfinderError
from slipfinder._models.base import Prompt, Score
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._trace.trace import values_of

ENGINES = {
    "llama": "slots",
    "qwen3": "slots",
    "sliding": "slots",
    "half-sliding": "slots",
    "softcap": "reread",
    "qwen3.5": "slots",
    "cacheless": "reread",
}
# Each task's values, and their beginnings, written again as patterns.
PATTERNS = {"cyclic": r"\d", "totals": r"0|[1-9]\d{0,3}"}


def setup(name, count=2, depths=(1, 3, 2)):
    task = make_task({"name": name} | ({"digits": 2} if name == "totals" else {}))
    problems = [draw(task, 0, depth, index) for index in range(count) for depth in depths]
    return make_scaffold(task, examples=1), [*problems, problems[0]]


def naive_chain(model, tokenizer, texts, prompt, scaffold, problem, name):
    """Values and confidences, with no cache, no batch and no trie."""
    pattern, longest = PATTERNS[name], 1 if name == "cyclic" else 4
    space = " " * any(re.fullmatch(r" \d+", text) for text in texts)
    digits = {token: text for token, text in enumerate(texts) if re.fullmatch(r" ?[0-9]+", text)}
    text, previous, steps = prompt, problem.start, []
    for number in range(1, len(problem.inputs) + 1):
        text += scaffold.cue(problem, number, previous).removesuffix(space)
        value, confidence = "", 1.0
        while len(value.strip()) < longest and value.strip() != "0":
            with torch.no_grad():
                ids = torch.tensor([tokenizer.encode(text + value)])
                chances = model(ids).logits[0, -1].double().softmax(-1)
            fits = {
                t: s for t, s in digits.items() if re.fullmatch(f"{space}({pattern})", value + s)
            }
            options = {piece: float(chances[token]) for token, piece in fits.items()}
            if value:
                options[""] = 1 - sum(options.values())
            piece = max(options, key=options.get)
            confidence *= options[piece] / sum(options.values())
            value += piece
            if not piece:
                break
        text, previous = f"{text}{value}\n", value.strip()
        steps.append((previous, confidence))
    return steps


def assert_exact(local, folder, name, **sizes):
    scaffold, problems = setup(name, **sizes)
    plain = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    decoder, tokenizer = Decoder(local, scaffold), local.tokenizer
    anchor = tokenizer.encode("a", add_special_tokens=False)
    texts = [
        text[1:] for text in tokenizer.batch_decode([[*anchor, t] for t in range(len(tokenizer))])
    ]
    for problem, chain in zip(problems, decoder.decode(problems), strict=True):
        prompt = local.render(decoder.prompt(scaffold.ask(problem)))
        expected = naive_chain(plain, tokenizer, texts, prompt, scaffold, problem, name)
        assert values_of(chain) == [value for value, _ in expected]
        assert [s.confidence for s in chain] == pytest.approx([c for _, c in expected], abs=1e-4)


def tiny(tmp_path, architecture, style="digits", **options):
    return load_local(str(save_tiny(tmp_path, architecture, style)), dtype="float32", **options)


@pytest.mark.parametrize("architecture", ENGINES)
def test_architecture(tmp_path, architecture, caplog):
    local = tiny(tmp_path, architecture)
    assert local.engine.name == ENGINES[architecture]
    assert ("no faster engine" in caplog.text) == (ENGINES[architecture] == "reread")
    for name in PATTERNS:
        assert_exact(local, tmp_path, name)


@pytest.mark.parametrize("style", ["triples", "joined", "sentencepiece"])
@pytest.mark.parametrize("name", PATTERNS)
def test_tokenizer(tmp_path, style, name):
    assert_exact(tiny(tmp_path, "llama", style), tmp_path, name)


def test_real_smollm2(smol):
    folder = folder_of(SMOL)
    assert_exact(smol, folder, "totals", count=1, depths=(1, 2))


@pytest.mark.slow
def test_real_gpt2():
    local = load_local("openai-community/gpt2", dtype="float32")
    assert local.engine.name == "slots"
    for name in PATTERNS:
        assert_exact(local, folder_of("openai-community/gpt2"), name, count=1, depths=(2,))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("architecture", ["llama", "sliding", "qwen3.5"])
@pytest.mark.parametrize("kernels", ["torch", "triton"])
def test_on_a_gpu(tmp_path, architecture, kernels):
    local = tiny(tmp_path, architecture, device="cuda", kernels=kernels)
    assert local.engine.name == ENGINES[architecture]
    assert_exact(local, tmp_path, "totals")


def test_thinking_is_switched_off(tmp_path):
    prompt = tiny(tmp_path, "qwen3.5").render(Prompt.asking("Hello"))
    assert prompt.endswith("<think>\n\n</think>\n\n")


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5"])
def test_batch_size_order_and_budget_change_nothing(tmp_path, architecture):
    scaffold, problems = setup("totals", count=4)
    expected = Decoder(roomy := tiny(tmp_path, architecture), scaffold).decode(problems)
    one_chain = (250 * roomy.engine.slot_bytes + 4 * roomy.engine.state_bytes) / 2**30
    for options in ({"batch_size": 1}, {"batch_size": 50, "memory_gb": one_chain}):
        decoder = Decoder(tiny(tmp_path, architecture, **options), scaffold)
        found = decoder.decode(problems[:4:-1])[::-1]
        for chain, same in zip(found, expected[5:], strict=True):
            assert values_of(chain) == values_of(same)
            assert chain[-1].confidence == pytest.approx(same[-1].confidence, abs=1e-4)


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5"])
def test_each_distinct_token_is_computed_once(tmp_path, architecture):
    local, (scaffold, problems) = tiny(tmp_path, architecture), setup("cyclic", count=20)
    decoder, prefixes = Decoder(local, scaffold), set()
    for problem, chain in zip(problems, decoder.decode(problems), strict=True):
        text = local.render(decoder.prompt(scaffold.ask(problem))) + "\n".join(
            scaffold.lines(problem, values_of(chain))
        )
        tokens = local.tokenizer.encode(text)[:-1]
        prefixes |= {tuple(tokens[:length]) for length in range(1, len(tokens) + 1)}
    assert local.engine.computed == len(prefixes)


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5"])
def test_running_out_of_memory_halves_the_batch(tmp_path, architecture):
    local, room = tiny(tmp_path, architecture), [5]

    def limit(module, inputs):
        if inputs[0].shape[:2].numel() > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory")

    # In the last layer, so that the first has already changed its cache.
    local.model.model.layers[-1].mlp.register_forward_pre_hook(limit)
    assert_exact(local, tmp_path, "cyclic", count=4)
    assert local.engine.pass_tokens <= 2 * room[0]
    room[0] = 0
    with pytest.raises(SlipfinderError, match="out of memory even at the smallest batch"):
        Decoder(local, setup("totals")[0]).decode(setup("totals")[1])


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5", "cacheless"])
def test_scoring_matches_one_forward_pass(tmp_path, architecture):
    local, steps = tiny(tmp_path, architecture), ["Step 1: 4 + 5 = 9", "答え 🍎 9"]
    local.engine.pass_tokens = 7
    plain = AutoModelForCausalLM.from_pretrained(tmp_path).eval()
    prompt = local.render(Prompt.asking("Add."))
    ids = torch.tensor(local.tokenizer.encode(prompt + "\n\n".join(steps)))
    logprobs = (
        plain(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])[:, 0].tolist()
    )
    for _ in range(2):  # the second time, every token is in the cache
        tokens = scored(local, "Add.", steps)
        assert ["".join(token.text for token in own) for own in tokens] == steps
        last = [math.log(token.probability) for token in tokens[1]]
        assert last == pytest.approx(logprobs[-len(last) :], abs=1e-4)


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5", "cacheless"])
def test_texts_score_alike_alone_and_in_a_batch(tmp_path, architecture):
    local, texts = tiny(tmp_path, architecture), ["4 + 5 = 9", "4 + 5 = 8, so 8", "cat", "4 + 5"]
    requests = [Score(Prompt.asking("Add."), text) for text in texts]
    for request, batched in zip(requests, local.score(requests), strict=True):
        (alone,) = local.score([request])
        expected = [token.probability for token in alone.tokens]
        assert [token.probability for token in batched.tokens] == pytest.approx(expected, rel=1e-3)
