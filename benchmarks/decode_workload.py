"""The prompts and models that the decode benchmarks share."""

from itertools import pairwise

import transformers

from slipfinder._models.base import shared_length
from slipfinder._models.hub import fetch
from slipfinder._models.local.model import load as load_local
from slipfinder._models.settings import Compute, LocalSettings
from slipfinder._tasks.build import draw, make_scaffold, make_task

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# About 150 tokens per read, with the problem stated mid-prompt as in the study. The default
# question states it last, which leaves half as many distinct tokens.
PROMPTS = {
    "cyclic": {
        "question": (
            "The digits stand in this cyclic order: {order}. After the last digit comes the "
            "first one again. Each step moves forward in the order by {k} places. Start at "
            "{start}, and take {depth} steps. Work through all of the steps one at a time, and "
            "do not skip any of them. Write one line for each step, exactly in the form "
            "'Step i: digit', and nothing else."
        )
    },
    "totals": {"examples": 2, "chat": False},
}


def workload(task_name, chains, depths=(4, 5, 6, 7)):
    task = make_task({"name": task_name})
    count = chains // len(depths)
    seed = "study" if task_name == "cyclic" and count <= 1000 else 0
    problems = [draw(task, seed, depth, index) for depth in depths for index in range(count)]
    return make_scaffold(task, **PROMPTS[task_name]), problems


def load(name, dtype):
    return load_local(LocalSettings(name=name, dtype=dtype), Compute(device="cpu"))


def own_tokenizer():
    """A tokenizer trained here on the prompts, so that nothing is downloaded."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), bytewise])
    tokenizer.decoder = decoders.ByteLevel()
    texts = []
    for name in PROMPTS:
        scaffold, (problem, *_) = workload(name, 4)
        texts += [scaffold.ask(problem), scaffold.cue(problem, 1, problem.start)]
    trainer = trainers.BpeTrainer(initial_alphabet=bytewise.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def sequences_read(decoder, problems, chains):
    """For each chain, the tokens before each of its reads."""
    found = []
    for problem, chain in zip(problems, chains, strict=True):
        prompt = decoder.prompt(decoder.scaffold.ask(problem), chain)
        (tokens,) = decoder.model.encode([decoder.model.render(prompt)])
        stops = [
            choice.options.distribution.context_tokens for step in chain for choice in step.choices
        ]
        found.append([tokens[:stop] for stop in stops])
    return found


def distinct_prefixes(reads):
    """The floor: each distinct prefix's length, that is, one entry per token to compute."""
    ordered = sorted(chain[-1] for chain in reads)
    return [
        length
        for before, tokens in pairwise([(), *ordered])
        for length in range(shared_length(before, tokens) + 1, len(tokens) + 1)
    ]


def checkpoint(name):
    return fetch(LocalSettings(name=name))
