"""Free continuation of a reply, by a local or a served model."""

from collections.abc import Sequence
from typing import Any

from slipfinder._models.base import Draft, Model, opening


def check_writer(model: Any) -> None:
    """Fail now for a server that is down or unfit: that is no fault of any one prompt."""
    if hasattr(model, "check"):
        model.check(opening(model, [{"role": "user", "content": "Go on."}]))


def write(
    model: Model, prompts: Sequence[str], seeds: Sequence[int], temperature: float, limit: int
) -> list[Draft]:
    """A continuation of each prompt, of at most `limit` tokens. Temperature 0 is greedy."""
    backend = _served if hasattr(model, "check") else _local
    return backend(model, prompts, seeds, temperature, limit)


def _served(
    model: Any, prompts: Sequence[str], seeds: Sequence[int], temperature: float, limit: int
) -> list[Draft]:
    asked = zip(prompts, seeds, strict=True)
    return list(model.concurrently(lambda pair: model.write(*pair, temperature, limit), asked))


def _local(
    model: Any, prompts: Sequence[str], seeds: Sequence[int], temperature: float, limit: int
) -> list[Draft]:
    import torch

    from slipfinder._models.engine import Request

    starts = model.encode(prompts)
    stops = model.model.generation_config.eos_token_id
    ends = {model.tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]
    new: list[list[int]] = [[] for _ in prompts]
    room = [min(limit, (model.context or 1 << 30) - len(start)) for start in starts]
    # More at once than the cache holds would push each other out at every token.
    width = model.engine.width(max(map(len, starts), default=0) + limit)
    waiting, finished = list(range(len(prompts))), set()
    with torch.inference_mode():
        while going := waiting[:width]:
            requests = [Request((*starts[index], *new[index])) for index in going]
            for places, values in model.engine.read(requests):
                logits = values.float().cpu()
                for request, _, row in places:
                    index, token = going[request], int(logits[row].argmax())
                    if temperature:
                        weights = (logits[row] / temperature).softmax(-1).double().cumsum(-1)
                        drawn = torch.rand(1, generator=generators[index]) * weights[-1]
                        token = int(torch.searchsorted(weights, drawn.double()))
                    if token in ends:
                        finished.add(index)
                    else:
                        new[index].append(token)
            waiting = [i for i in waiting if i not in finished and len(new[i]) < room[i]]
    return [
        Draft(model.tokenizer.decode(tokens), index in finished, len(tokens))
        for index, tokens in enumerate(new)
    ]
