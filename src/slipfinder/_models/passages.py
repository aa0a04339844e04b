"""Free text on a local model: writing it, and scoring what is given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import torch

from slipfinder._files import encodable
from slipfinder._models.base import Generate, Passage, Score
from slipfinder._models.engine import Request, Tokens, summarize
from slipfinder._prefix import shared_length
from slipfinder._trace import Token

if TYPE_CHECKING:
    from slipfinder._models.local import LocalModel

_ALTERNATIVES = 5


@dataclass
class _Writing:
    request: Generate
    prompt: Tokens
    generator: torch.Generator
    ids: list[int] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    finished: bool = False

    def choose(self, logits: torch.Tensor) -> int:
        if not self.request.temperature:
            return int(logits.argmax())
        weights = (logits / self.request.temperature).softmax(-1).double().cumsum(-1)
        drawn = torch.rand(1, generator=self.generator) * weights[-1]
        return int(torch.searchsorted(weights, drawn.double()))

    def add(self, chosen: int, token: Token) -> None:
        self.ids.append(chosen)
        self.tokens.append(token)
        for stop in self.request.stop:
            self.finished |= stop in "".join(each.text for each in self.tokens[-len(stop) :])

    def passage(self, text: str) -> Passage:
        for stop in self.request.stop:
            text = text.partition(stop)[0]
        written = len(self.ids)
        return Passage(text, tuple(self.tokens), len(self.prompt) + written, written, self.finished)


@torch.inference_mode()
def generate(model: "LocalModel", requests: Sequence[Generate]) -> list[Passage]:
    stops = model.model.generation_config.eos_token_id
    ends = {model.tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
    prompts = model.encode([model.render(request.prompt) for request in requests])
    waiting = writings = [
        _Writing(request, prompt, torch.Generator().manual_seed(request.seed))
        for request, prompt in zip(requests, prompts, strict=True)
    ]

    def has_room(each: _Writing) -> bool:
        return len(each.ids) < min(
            each.request.limit, (model.context or 1 << 30) - len(each.prompt)
        )

    # More at once than the cache holds would push each other out at every token.
    shared = shared_length(*prompts)
    own = max(len(each.prompt) - shared + each.request.limit for each in writings)
    width = max(1, model.engine.width(own) - -(-shared // own))
    while going := waiting[:width]:
        for places, values in model.engine.logits([Request((*w.prompt, *w.ids)) for w in going]):
            logits = values.float().cpu()
            picks = [(row, going[index].choose(logits[row])) for index, _, row in places]
            tokens = _weighed(model, logits, picks)
            for (index, _, _), (_, chosen), token in zip(places, picks, tokens, strict=True):
                if chosen in ends:
                    going[index].finished = True
                else:
                    going[index].add(chosen, token)
        waiting = [each for each in waiting if not each.finished and has_room(each)]
    return [each.passage(model.tokenizer.decode(each.ids)) for each in writings]


@torch.inference_mode()
def score(model: "LocalModel", requests: Sequence[Score]) -> list[Passage]:
    """Logits are dropped pass by pass, so a long text needs no more of them."""
    encoded = [_encode(model, request) for request in requests]
    found: dict[tuple[int, int], Token] = {}
    asked = [Request(ids[:-1], len(texts)) for ids, texts in encoded]
    for places, values in model.engine.logits(asked):
        picks = [(row, encoded[index][0][position + 1]) for index, position, row in places]
        tokens = _weighed(model, values.float(), picks)
        found |= {(i, at + 1): token for (i, at, _), token in zip(places, tokens, strict=True)}
    passages = []
    for index, (ids, texts) in enumerate(encoded):
        placed = enumerate(texts, len(ids) - len(texts))
        spelled = tuple(found[index, at]._replace(text=text) for at, text in placed)
        passages.append(Passage(requests[index].text, spelled, len(ids)))
    return passages


def _encode(model: "LocalModel", request: Score) -> tuple[Tokens, list[str]]:
    """All the tokens, and the part of the given text that each of the last ones spells."""
    prompt = model.render(request.prompt)
    whole = encodable(prompt + request.text)
    encoded = model.tokenizer.backend_tokenizer.encode(whole, add_special_tokens=False)
    # A character split over tokens goes to the first of them.
    edges = accumulate((end for _, end in encoded.offsets), max, initial=0)
    spans = [(max(left, len(prompt)), end) for left, end in pairwise(edges) if end > len(prompt)]
    return model.checked(tuple(encoded.ids)), [whole[left:end] for left, end in spans]


def _weighed(
    model: "LocalModel", logits: torch.Tensor, picks: list[tuple[int, int]]
) -> Iterator[Token]:
    """For each row and token id, that token with its probability and its likeliest rivals."""
    totals, texts = summarize(logits)[0], model.vocabulary.texts
    top_logits, top = (found.tolist() for found in logits.topk(_ALTERNATIVES + 1))
    for row, chosen in picks:
        ranked = zip(top[row], top_logits[row], strict=True)
        others = [(texts[t], math.exp(logit - totals[row])) for t, logit in ranked if t != chosen]
        chance = math.exp(min(float(logits[row, chosen]) - totals[row], 0.0))
        yield Token(texts[chosen], chance, tuple(others[:_ALTERNATIVES]))
