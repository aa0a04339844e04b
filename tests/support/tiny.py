"""Tiny random-weight models of real architectures, with tokenizers trained on the spot."""

from dataclasses import replace

import torch
import transformers as hf
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from slipfinder._formats.plain import of_texts
from slipfinder._models.driver import run
from slipfinder._models.hub import fetch
from slipfinder._models.local import model as local
from slipfinder._models.scoring import with_tokens
from slipfinder._models.settings import Compute, LocalSettings

SMOL = {
    "name": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "dtype": "float32",
}
# Like Qwen3.5's: it thinks unless told not to.
THINKING_TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>\n{{ m.content }}<end>\n{% endfor %}<|assistant|>\n"
    "{% if enable_thinking is defined and not enable_thinking %}<think>\n\n</think>\n\n"
    "{% else %}<think>\n{% endif %}"
)
_SPLITS = {
    "digits": r"\d| ?[^\s\d]+|\s",  # as SmolLM2 and Qwen
    "triples": r"\d{1,3}| ?[^\s\d]+|\s",  # as Llama 3
    "joined": r" ?\d+| ?[^\s\d]+|\s",  # as GPT-2
}
_CORPUS = [
    *(f"Step {n % 9}: {n} + {n % 97} = {n % 10}\n" for n in range(300)),
    "Start with and add, one at a time: after cat comes dog fox owl bee cow. " * 20,
    "The digits stand in this cyclic order. Write one line per step, take steps forward. " * 20,
]


def tiny_tokenizer(style):
    tokenizer = Tokenizer(models.BPE())
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    if style == "sentencepiece":  # a start token, and a space that decoding drops
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Metaspace(prepend_scheme="first"), pre_tokenizers.Digits(True)]
        )
        tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", 1)]
        )
        alphabet = [*map(chr, range(33, 127)), "\n"]
    else:
        bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        split = pre_tokenizers.Split(Regex(_SPLITS[style]), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, bytewise])
        tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=500,
        initial_alphabet=alphabet,
        special_tokens=["<end>", "<s>"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(_CORPUS, trainer)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<end>", pad_token="<end>"
    )


def tiny_model(architecture, context=512):
    shape = {
        "vocab_size": 512,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "initializer_range": 0.25,  # so that context moves the logits
        "max_position_embeddings": context,
        "eos_token_id": 0,
    }
    if architecture == "qwen3.5":  # multimodal, as its checkpoints are
        text = shape | {"head_dim": 32, "layer_types": ["linear_attention", "full_attention"]}
        text |= {f"linear_{kind}_head_dim": 8 for kind in ("key", "value")}
        text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4}
        vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
        config = hf.Qwen3_5Config(text_config=text, vision_config=vision | {"out_hidden_size": 32})
        return hf.Qwen3_5ForConditionalGeneration(config)
    mixed = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 9}
    configs = {
        "llama": lambda: hf.LlamaConfig(**shape),
        "qwen3": lambda: hf.Qwen3Config(**shape),
        "sliding": lambda: hf.MistralConfig(**shape, sliding_window=9),
        "half-sliding": lambda: hf.Gemma3TextConfig(**shape, **mixed),
        "softcap": lambda: hf.Gemma2Config(**shape, **mixed),
        "llama4": lambda: hf.Llama4TextConfig(
            **shape, intermediate_size_mlp=48, moe_layers=[], no_rope_layers=[1, 0], floor_scale=16
        ),
        "cacheless": lambda: hf.OpenAIGPTConfig(
            vocab_size=512, n_embd=32, n_layer=2, n_head=4, initializer_range=0.25
        ),
    }
    return hf.AutoModelForCausalLM.from_config(configs[architecture]())


def save_tiny(folder, architecture, style="digits", seed=0, context=512):
    torch.manual_seed(seed)
    tiny_model(architecture, context).save_pretrained(folder)
    tokenizer = tiny_tokenizer(style)
    if architecture.startswith("qwen"):
        tokenizer.chat_template = THINKING_TEMPLATE
    tokenizer.save_pretrained(folder)
    return folder


def load_local(
    name, device="auto", batch_size=None, memory_gb=None, stored=(), kernels="torch", **settings
):
    compute = Compute(device=device, kernels=kernels, batch_size=batch_size, memory_gb=memory_gb)
    return local.load(LocalSettings(name=str(name), **settings), compute, **dict(stored))


def folder_of(settings):
    return fetch(LocalSettings.model_validate(settings))


def scored(model, problem, steps):
    """Each step's tokens."""
    trace = replace(of_texts(steps), problem=problem)
    return [step.tokens for step in run(with_tokens(model, trace)).steps]
