"""Read given text in one pass, and say how likely each token was."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch

from slipfinder._errors import SlipfinderError
from slipfinder._models.base import opening
from slipfinder._models.engine import Request
from slipfinder._models.local import LocalModel, summarize

SEPARATOR = "\n\n"
_TOP = 5


class Scored(NamedTuple):
    step: int  # from 1
    text: str
    logprob: float
    entropy: float
    others: list[str]  # the likeliest other tokens
    other_logprobs: list[float]


def solution_opening(model: LocalModel, problem: str) -> str:
    return opening(model, [{"role": "user", "content": problem or "Reason step by step."}])


@torch.inference_mode()
def score(model: LocalModel, problem: str, steps: Sequence[str]) -> list[Scored]:
    """The steps' tokens. Logits are dropped pass by pass, so a long text needs no more of them."""
    prompt = solution_opening(model, problem)
    text = prompt + SEPARATOR.join(steps)
    encoded = model.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False)
    tokens = model.checked(tuple(encoded.ids))
    # A character split over tokens goes to the first of them.
    edges = list(accumulate((end for _, end in encoded.offsets), max, initial=0))
    spans = [span for span in pairwise(edges) if span[1] > len(prompt)]
    if not spans:
        raise SlipfinderError("its steps hold no text")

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
        for index, step, start, end in _by_step(spans, steps, len(prompt))
    ]


def _by_step(
    spans: list[tuple[int, int]], steps: Sequence[str], start: int
) -> Iterator[tuple[int, int, int, int]]:
    """Each token's index, step and part inside that step. Separators belong to none."""
    first = 0
    for number, step in enumerate(steps, 1):
        stop = start + len(step)
        while first < len(spans) and spans[first][1] <= start:
            first += 1
        for index in range(first, len(spans)):
            left, right = spans[index]
            if left >= stop + (left == right):
                break
            yield index, number, max(left, start), min(right, stop)
        start = stop + len(SEPARATOR)
