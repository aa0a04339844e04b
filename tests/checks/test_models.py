"""Checks that use a model, against plain forward passes and scripted answers."""

import math

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from support.scripted import PROBLEM, TASK, Adder
from support.server import scripted
from support.tiny import THINKING_TEMPLATE, load_local, save_tiny, tiny_model, tiny_tokenizer

import slipfinder
from slipfinder import SlipfinderError
from slipfinder._checks.checker import Checker
from slipfinder._models.base import Passage
from slipfinder._models.driver import run
from slipfinder._settings import Plugin
from slipfinder._tasks.build import make_scaffold
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.inverses import inverses_of
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._trace.trace import Step, Trace

TEXTS = ["Step 1: 4 + 5 = 9", "Step 2: 9 + 1 = 10"]
RECORD = {"problem": "Add.", "steps": TEXTS, "confidences": [0.5, 0.5]}


def findings(model, name, **options):
    checker = Checker(Plugin(name=name, **options), model)
    return [*run(checker.all(Trace("", tuple(Step(t, 0.5) for t in TEXTS), "Add."))).values()]


def on_a_chain(habits, name, **options):
    decoder, inverses = Decoder(Adder(habits), make_scaffold(TASK)), inverses_of(TASK)
    writer = ChainWriter(decoder, PROBLEM)
    checker = Checker(Plugin(name=name, **options), decoder.model, inverses=inverses)
    return [*run(checker.all(Trace("", run(writer.write())), writer)).values()]


def test_reverse_asks_its_second_line_only_when_the_first_fails():
    habits = {"Step 2: 11 + 2 = ": {"14": 0.6, "13": 0.4}, "14 - 2 = ": {"12": 0.9, "11": 0.1}}
    right, wrong, _ = on_a_chain(habits, "reverse")
    assert right.numbers == pytest.approx({"input": 0.99}, abs=1e-4)
    assert wrong.numbers == pytest.approx({"input": 0, "previous": 0.1}, abs=1e-4)
    assert (right.tokens, wrong.tokens) == (len("11 - 10 = 1"), len("14 - 11 = 314 - 2 = 11"))


def test_again_asks_a_step_alone_and_reworded():
    habits = {
        "Step 2: 11 + 2 = ": {"14": 0.6, "13": 0.4},
        "Step 1: 11 + 2 = ": {"13": 0.7, "14": 0.3},
    }
    habits["2 + 11 = "] = {"13": 0.8, "14": 0.2}
    found = on_a_chain(habits, "again", line="{input} + {previous} = ")[1]
    assert found.numbers == pytest.approx({"alone": 0.3, "reworded": 0.2}, abs=1e-4)


def test_again_samples_a_step_of_free_text():
    class Sampler(Adder):
        def generate(self, requests):
            texts = ["It is 9.", "Step 9: 8", "9 it is", "Hm."]
            return [Passage(texts[request.seed], (), 0) for request in requests]

    assert [f.numbers["sampled"] for f in findings(Sampler(), "again")] == [2.5 / 4, 0.5 / 4]


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5", "cacheless"])
def test_the_probe_stores_the_states_of_a_plain_pass(tmp_path, architecture):
    local = load_local(save_tiny(tmp_path, architecture), dtype="float32")
    plain = hf.AutoModelForCausalLM.from_pretrained(tmp_path).eval()
    asked = (
        "<|user|>\nAdd.<end>\n<|assistant|>\n<think>\n\n</think>\n\n"
        if "qwen" in architecture
        else "Add.\n"
    )
    ids = torch.tensor([local.tokenizer.encode(asked + "\n".join(TEXTS))])
    states = plain(ids, output_hidden_states=True).hidden_states
    expected = torch.cat([states[1][0, -2:], states[2][0, -2:]], -1).flatten().tolist()
    found = findings(local, "probe", depths=[0.5, 1])[1].states
    assert found.astype(float) == pytest.approx(expected, rel=2e-3, abs=1e-3)
    assert findings(local, "probe", size=10)[1].states.nbytes == 20


def chat_answer(text, top=None):
    choice = {"message": {"content": text}, "finish_reason": "stop"}
    if top:
        entries = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
        choice["logprobs"] = {"content": [entries[0] | {"top_logprobs": entries}]}
    return 200, {"choices": [choice]}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (chat_answer("No", {"No": 0.6, " yes": 0.1, "Yes": 0.1, "I": 0.2}), {"judge.yes": 0.25}),
        (chat_answer("**No**, it is not."), {"judge.yes": 0.1}),
        (chat_answer("Yes."), {"judge.yes": 0.9}),
        (chat_answer("Nothing to say"), {}),
    ],
)
def test_a_served_judge(answer, expected):
    bodies = []
    with scripted(lambda body: bodies.append(body) or answer) as url:
        check = {"name": "judge", "model": {"name": "m", "url": url}, "most": 1}
        found = slipfinder.locate(RECORD | {"confidences": [0.4, 0.5]}, checks=[check])
    assert [step.checks for step in found.steps] == [pytest.approx(expected), {}]
    (question,) = [body["messages"][0]["content"] for body in bodies]
    assert (TEXTS[0] in question, TEXTS[1] in question) == (True, False)


def test_a_judge_can_spare_a_server_the_logprobs():
    def refusing(body):
        return (400, {}) if "logprobs" in body else chat_answer("Yes")

    with scripted(refusing) as url:
        check = {"name": "judge", "model": {"name": "m", "url": url}, "logprobs": False}
        assert slipfinder.locate(RECORD, checks=[check]).steps[0].checks == {"judge.yes": 0.9}


def reward_model(folder):
    torch.manual_seed(0)
    config = tiny_model("llama").config
    model = hf.AutoModelForTokenClassification.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer = tiny_tokenizer("joined")
    tokenizer.bos_token, tokenizer.chat_template = "<s>", THINKING_TEMPLATE
    tokenizer.add_tokens(["<extra_0>"])
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def scores(folder, **options):
    found = findings(load_local(folder, dtype="float32"), "verifier", **options)
    return [finding.numbers["score"] for finding in found]


def test_a_trl_verifier(tmp_path):
    model, tokenizer = reward_model(tmp_path)
    ids, ends = [tokenizer.bos_token_id, *tokenizer.encode("Add.")], []
    for text in TEXTS:
        ids += tokenizer.encode(text) + tokenizer.encode("\n")
        ends.append(len(ids) - 1)
    expected = model(torch.tensor([ids])).logits[0, ends].softmax(-1)[:, 1].tolist()
    assert scores(tmp_path) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(SlipfinderError, match="is a reward model"):
        findings(load_local(tmp_path), "judge")


def test_a_qwen_verifier(tmp_path):
    model, tokenizer = reward_model(tmp_path)
    head = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
    weights = {
        k: v for k, v in load_file(tmp_path / "model.safetensors").items() if "score" not in k
    }
    weights |= {f"score.{key}": value for key, value in head.state_dict().items()}
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    system = r"Please reason step by step, and put your final answer within \boxed{}."
    text = f"<|system|>\n{system}<end>\n<|user|>\nAdd.<end>\n<|assistant|>\n<think>\n\n</think>\n\n"
    ids = torch.tensor(tokenizer.encode(text + "<extra_0>".join(TEXTS) + "<extra_0><end>"))
    marks = ids == tokenizer.convert_tokens_to_ids("<extra_0>")
    expected = head(model.model(ids[None]).last_hidden_state[0, marks]).softmax(-1)[:, 1].tolist()
    assert scores(tmp_path, convention="qwen") == pytest.approx(expected, abs=1e-4)


def test_a_skywork_verifier(tmp_path):
    model, tokenizer = reward_model(tmp_path)
    head = torch.nn.Linear(32, 1)
    weights = {
        k: v for k, v in load_file(tmp_path / "model.safetensors").items() if "score" not in k
    }
    weights |= {f"v_head.summary.{key}": value for key, value in head.state_dict().items()}
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    ids, ends = tokenizer.encode(tokenizer.bos_token + "Add.\n"), []
    for text in TEXTS:
        ids += [*tokenizer.encode(text), tokenizer.encode("\n")[-1]]
        ends.append(len(ids) - 1)
    values = head(model.model(torch.tensor([ids])).last_hidden_state[0, ends])
    expected = values.sigmoid()[:, 0].tolist()
    assert scores(tmp_path, convention="skywork") == pytest.approx(expected, abs=1e-4)


def test_an_rlhflow_verifier(tmp_path):
    tokenizer = hf.AutoTokenizer.from_pretrained(save_tiny(tmp_path, "llama"))
    tokenizer.chat_template = (
        "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}<end>{% endfor %}"
        "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
    )
    tokenizer.save_pretrained(tmp_path)
    plain, turns, expected = hf.AutoModelForCausalLM.from_pretrained(tmp_path).eval(), [], []
    for text in (f"Add. {TEXTS[0]}", TEXTS[1]):
        turns += [{"role": "user", "content": text}, {"role": "assistant", "content": "+"}]
        ids = tokenizer.apply_chat_template(turns, return_tensors="pt").input_ids
        signs = tokenizer.convert_tokens_to_ids(["+", "-"])
        expected.append(plain(ids).logits[0, -3, signs].softmax(-1)[0].item())
    assert scores(tmp_path, convention="rlhflow") == pytest.approx(expected, abs=1e-4)
    with pytest.raises(SlipfinderError, match="is no reward model"):
        scores(tmp_path)


def test_a_step_past_the_context_spares_the_others(tmp_path):
    local = load_local(save_tiny(tmp_path, "llama", context=20))
    first, second = findings(local, "probe")
    assert (first.states is None, second.states is None) == (False, True)
    assert "past the context" in second.doubt


def test_a_verifier_that_cannot_tell_right_from_wrong_is_warned_of(tiny_folder):
    check = {"name": "verifier", "convention": "rlhflow", "model": str(tiny_folder)}
    with pytest.warns(match="cannot tell plainly right steps"):
        slipfinder.locate(RECORD, checks=[check])


def test_one_that_can_is_not(recwarn):
    def rewarding(body):
        is_right = body["messages"][-1]["content"].endswith(("= 5.", "= 6.", "= 18.", "= 4."))
        return chat_answer("+", {"+": 0.9, "-": 0.1} if is_right else {"+": 0.2, "-": 0.8})

    with scripted(rewarding) as url:
        check = {"name": "verifier", "convention": "rlhflow", "model": {"name": "m", "url": url}}
        slipfinder.locate(RECORD, checks=[check])
    assert not [each for each in recwarn if "plainly" in str(each.message)]
