"""Read given text in one pass, and say how likely each token was."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import add
from typing import NamedTuple

import torch

from slipfinder._files import encodable
from slipfinder._models.base import opening
from slipfinder._models.engine import Request
from slipfinder._models.local import LocalModel, summarize
from slipfinder._trace import Written

_TOP = 5


class Scored(NamedTuple):
    step: int  # from 1
    text: str
    logprob: float
    entropy: float
    others: list[str]  # the likeliest other tokens
    other_logprobs: list[float]


@torch.inference_mode()
def score(model: LocalModel, solution: Written) -> list[Scored]:
    """The steps' tokens. Logits are dropped pass by pass, so a long text needs no more of them."""
    steps = solution.steps
    leads = solution.leads or ("", *["\n\n"] * (len(steps) - 1))
    asked = {"role": "user", "content": solution.problem or "Reason step by step."}
    prompt = opening(model, [asked])
    text = encodable(prompt + "".join(map(add, leads, steps)))
    encoded = model.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False)
    tokens = model.checked(tuple(encoded.ids))
    # A character split over tokens goes to the first of them.
    edges = list(accumulate((end for _, end in encoded.offsets), max, initial=0))
    spans = [span for span in pairwise(edges) if span[1] > len(prompt)]

    first, texts, rows = len(tokens) - len(spans), model.vocabulary.texts, {}
    for places, values in model.engine.read([Request(tokens[:-1], len(spans))]):
        logits = values.float()
        normalizers, entropies = summarize(logits)
        top_logits, top = (found.tolist() for found in logits.topk(_TOP + 1))
        for _, position, row in places:
            written, total = tokens[position + 1], normalizers[row]
            others = [
                pair for pair in zip(top[row], top_logits[row], strict=True) if pair[0] != written
            ]
            rows[position + 1 - first] = (
                min(float(logits[row, written]) - total, 0.0),
                entropies[row],
                [texts[token] for token, _ in others[:_TOP]],
                [logit - total for _, logit in others[:_TOP]],
            )
    return [
        Scored(step, text[start:end], *rows[index])
        for index, step, start, end in _by_step(spans, leads, steps, len(prompt))
    ]


def _by_step(
    spans: list[tuple[int, int]], leads: Sequence[str], steps: Sequence[str], stop: int
) -> Iterator[tuple[int, int, int, int]]:
    """Each token's index, step and part inside that step. Leads belong to none."""
    first = 0
    for number, (lead, step) in enumerate(zip(leads, steps, strict=True), 1):
        start = stop + len(lead)
        stop = start + len(step)
        while first < len(spans) and spans[first][1] <= start:
            first += 1
        for index in range(first, len(spans)):
            left, right = spans[index]
            if left >= stop + (left == right):
                break
            yield index, number, max(left, start), min(right, stop)
