"""Free text on a local model: writing it, and scoring what is given."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise

import torch

from slipfinder._files import encodable
from slipfinder._models.base import Generate, Passage, Score, shared_length
from slipfinder._models.local.engine import Logits, Place, Request, Tokens
from slipfinder._models.local.loaded import Loaded
from slipfinder._models.local.logits import sample, weighed
from slipfinder._trace.trace import Token


class _Writing:
    """One text that is being written, which remembers its place in the engine's cache."""

    def __init__(self, request: Generate, prompt: Tokens, context: int | None) -> None:
        self.request, self.prompt, self.draws = request, prompt, _draws(request.seed)
        self.ids, self.tokens = list(prompt), list[Token]()
        self.next = Request(self.ids, 1, Place())
        self.room = min(request.limit, (context or 1 << 30) - len(prompt))
        self.finished = False

    @property
    def goes_on(self) -> bool:
        return not self.finished and len(self.tokens) < self.room

    def add(self, chosen: int, token: Token) -> None:
        self.ids.append(chosen)
        self.tokens.append(token)
        for stop in self.request.stop:
            self.finished |= stop in "".join(each.text for each in self.tokens[-len(stop) :])

    def passage(self, text: str) -> Passage:
        for stop in self.request.stop:
            text = text.partition(stop)[0]
        return Passage(text, tuple(self.tokens), len(self.ids), len(self.tokens), self.finished)


def _draws(seed: int) -> Iterator[float]:
    """Drawn on the host, so that a seed means the same on any device."""
    generator = torch.Generator().manual_seed(seed)
    while True:
        yield from torch.rand(256, generator=generator).tolist()


@torch.inference_mode()
def generate(model: Loaded, requests: Sequence[Generate]) -> Iterator[tuple[int, Passage]]:
    """Write each passage, and give it with its index as it ends."""
    stops = model.model.generation_config.eos_token_id
    ends = {model.tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
    prompts = model.encode([model.render(request.prompt) for request in requests])
    writings = [_Writing(*pair, model.context) for pair in zip(requests, prompts, strict=True)]
    # More at once than the cache holds would push each other out at every token.
    shared = shared_length(*prompts)
    own = max(len(each.prompt) - shared + each.request.limit for each in writings)
    width = model.engine.width(own, shared)
    going, waiting = writings[:width], iter(writings[width:])
    index_of = {each: index for index, each in enumerate(writings)}
    while going:
        for each, chosen, token in _next_tokens(model, going):
            if chosen in ends:
                each.finished = True
            else:
                each.add(chosen, token)
        for each in (each for each in going if not each.goes_on):
            yield index_of[each], each.passage(model.tokenizer.decode(each.ids[len(each.prompt) :]))
        going = [each for each in going if each.goes_on]
        going += islice(waiting, width - len(going))


def _next_tokens(model: Loaded, going: list[_Writing]) -> list[tuple[_Writing, int, Token]]:
    draws = [next(each.draws) for each in going]

    def choose(found: Logits) -> list[tuple[_Writing, int, Token]]:
        indexes, _, rows = map(list, zip(*found.places, strict=True))
        writings, in_order = [going[index] for index in indexes], list(range(len(rows)))
        is_in_order = rows == list(range(len(found.values)))  # and none is spare
        logits = (found.values if is_in_order else found.values[rows]).float()
        temperatures = [each.request.temperature for each in writings]
        top_p = [each.request.top_p for each in writings]
        chosen = sample(logits, temperatures, [draws[index] for index in indexes], top_p)
        tokens = weighed(logits, in_order, chosen, model.vocabulary.texts)
        return [(each, *pair) for each, pair in zip(writings, tokens, strict=True)]

    return list(chain.from_iterable(model.engine.read([each.next for each in going], choose)))


@torch.inference_mode()
def score(model: Loaded, requests: Sequence[Score]) -> list[Passage]:
    """Logits are dropped pass by pass, so a long text needs no more of them."""
    encoded = [_encode(model, request) for request in requests]

    def weigh(logits: Logits) -> dict[tuple[int, int], Token]:
        places = [(index, position + 1) for index, position, _ in logits.places]
        given = [encoded[index][0][position] for index, position in places]
        rows = [row for _, _, row in logits.places]
        chosen = torch.tensor(given, device=logits.values.device)
        tokens = weighed(logits.values.float(), rows, chosen, model.vocabulary.texts)
        return {place: token for place, (_, token) in zip(places, tokens, strict=True)}

    found: dict[tuple[int, int], Token] = {}
    for part in model.engine.read([Request(ids[:-1], len(texts)) for ids, texts in encoded], weigh):
        found |= part
    passages = []
    for index, (ids, texts) in enumerate(encoded):
        placed = enumerate(texts, len(ids) - len(texts))
        spelled = tuple(found[index, at]._replace(text=text) for at, text in placed)
        passages.append(Passage(requests[index].text, spelled, len(ids)))
    return passages


def _encode(model: Loaded, request: Score) -> tuple[Tokens, list[str]]:
    """All the tokens, and the part of the given text that each of the last ones spells."""
    prompt = model.render(request.prompt)
    whole = encodable(prompt + request.text)
    encoded = model.tokenizer.backend_tokenizer.encode(whole, add_special_tokens=False)
    # A character split over tokens goes to the first of them.
    edges = accumulate((end for _, end in encoded.offsets), max, initial=0)
    spans = [(max(left, len(prompt)), end) for left, end in pairwise(edges) if end > len(prompt)]
    return model.encoder.checked(tuple(encoded.ids)), [whole[left:end] for left, end in spans]
