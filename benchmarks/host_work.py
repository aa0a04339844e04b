"""Time the works of host.py, which also runs an earlier release's own copy of this file."""

import gc
import json
import sys
from collections import Counter
from time import process_time as clock  # which other work on the machine moves less

import torch
from transformers import AttentionInterface

from slipfinder._models.base import Generate, Prompt
from slipfinder._models.local import layers
from slipfinder._models.local import model as backend
from slipfinder._models.settings import Compute, LocalSettings
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder

SOLUTIONS = 64
spent = Counter()


class Wide(torch.Tensor):
    """Rows of logits. Each operation on them is timed, and a result that is as wide stays one."""

    size_of_row = overhead = 0

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        start = clock()
        if function is torch.split:  # a CPU takes a few rows at a time, and a GPU this many
            args = args[0], 256
        with torch._C.DisableTorchFunctionSubclass():
            result = cls.marked(function(*args, **kwargs or {}))
        spent["logits"] += clock() - start + cls.overhead
        return result

    @classmethod
    def marked(cls, value):
        if type(value) is tuple:
            return tuple(map(cls.marked, value))
        if type(value) is not torch.Tensor:
            return value
        is_wide = cls.size_of_row in (value.shape[-1:].numel(), value.shape[-2:].numel())
        return value.as_subclass(cls) if is_wide and value.is_floating_point() else value


def overhead():
    """What timing one operation costs, beyond the time that it records."""
    tensor, start = torch.zeros(2).as_subclass(Wide), clock()
    for _ in range(5000):
        tensor.neg()
    return (clock() - start - spent["logits"]) / 5000


def timed(function, part):
    def call(*args, **kwargs):
        start = clock()
        result = function(*args, **kwargs)
        spent[part] += clock() - start
        return result

    return call


def load(folder):
    local = backend.load(LocalSettings(name=folder, dtype="float32"), Compute(device="cpu"))
    head, Wide.size_of_row = local.model.lm_head, local.model.config.vocab_size
    project = timed(head.forward, "logits")
    head.forward = lambda states: Wide.marked(project(states))
    AttentionInterface.register(layers._NAME, timed(layers._attend, "attention"))
    return local


def decode(local):
    task = make_task({"name": "totals"})
    problems = [draw(task, 0, depth, index) for depth in (4, 5, 6, 7) for index in range(150)]
    Decoder(local, make_scaffold(task, examples=2, chat=False)).decode(problems)


def write(local, prompts, tokens):
    return local.generate(
        [Generate(Prompt.plain(p), tokens, 0.7, n) for n, p in enumerate(prompts)]
    )


def generate(local):
    write(local, [f"Question {n}: how much is {n} times 17?\n" for n in range(SOLUTIONS)], 500)


def go_on(local, length):
    """200 tokens around that length. The clock starts once the prompts are read."""
    prompts = [f"{n:02}" + "7" * (length - 102) for n in range(SOLUTIONS)]
    logits, calls = local.engine.logits, []

    def restarting(requests):
        calls.append(len(requests))
        if len(calls) == 2:
            restart(local)
        return logits(requests)

    local.engine.logits = restarting
    write(local, prompts, 200)


def restart(local):
    gc.collect()  # of what loading left behind
    spent.clear()
    spent["start"], local.engine.computed = clock(), 0


if __name__ == "__main__":
    torch.set_num_threads(1)
    Wide.overhead = overhead()
    for work in sys.argv[2:]:
        restart(local := load(sys.argv[1]))
        go_on(local, int(work)) if work.isdigit() else globals()[work](local)
        parts = {f"{part}_seconds": spent[part] for part in ("logits", "attention")}
        whole = {"seconds": clock() - spent["start"], "tokens": local.engine.computed}
        print(json.dumps(whole | parts), flush=True)
