"""A local model's hidden states: for a probe, and under a reward model's head."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open

from slipfinder._errors import SlipfinderError
from slipfinder._files import encodable
from slipfinder._models.base import Inspect, Numbers, Rate
from slipfinder._models.local.engine import Request, Tokens
from slipfinder._models.local.loaded import Loaded

Head = list[tuple[torch.Tensor, torch.Tensor | None]]  # linear layers, with a ReLU between
HEADS = "score.", "v_head."  # how the names of a reward head's weights begin


def inspect(model: Loaded, requests: Sequence[Inspect]) -> list[Numbers]:
    """The requests of one batch ask for the same layers."""
    count = model.model.config.get_text_config().num_hidden_layers
    layers = tuple(max(1, round(depth * count)) for depth in requests[0].depths)
    encoded = model.encode([model.render(request.prompt) for request in requests])
    states = _states(model, [Request(ids, requests[0].tokens) for ids in encoded], layers)
    return [Numbers(each.numpy(), len(ids)) for each, ids in zip(states, encoded, strict=True)]


def rate(model: Loaded, requests: Sequence[Rate]) -> list[Numbers]:
    """The probabilities of "wrong" and of "right". A value head gives the logit of "right"."""
    if not (head := _read_head(model.folder)) or len(head[-1][0]) > 2:
        raise SlipfinderError(
            f"model '{model.origin['model']}' is no reward model: it lacks a head of one or two "
            "outputs. For one that answers '+' or '-', set the verifier's convention to rlhflow"
        )
    encoded = [_encode(model, request) for request in requests]
    values = torch.stack(_states(model, list(map(Request, encoded)), layers=(-1,)))
    for number, (weight, bias) in enumerate(head):
        values = torch.nn.functional.linear(values.relu() if number else values, weight, bias)
    if values.shape[1] == 1:
        values = torch.cat([torch.zeros_like(values), values], dim=1)
    chances = values.softmax(-1).numpy()
    return [Numbers(each, len(ids)) for each, ids in zip(chances, encoded, strict=True)]


def _encode(model: Loaded, request: Rate) -> Tokens:
    if not request.parts:
        return model.encode([model.render(request.prompt)])[0]
    parts = model.tokenizer(list(map(encodable, request.parts)), add_special_tokens=False).input_ids
    start = [] if (first := model.tokenizer.bos_token_id) is None else [first]
    return model.encoder.checked((*start, *(token for part in parts for token in part)))


@torch.inference_mode()
def _states(model: Loaded, requests: list[Request], layers: tuple[int, ...]) -> list[torch.Tensor]:
    """For each request, one vector: position after position, and within each layer after layer."""
    found: list[dict[int, torch.Tensor]] = [{} for _ in requests]
    model.engine.layers = layers
    try:
        for places, values in model.engine.logits(requests):
            rows = values.cpu().float()
            for index, position, row in places:
                found[index][position] = rows[row]
    finally:
        model.engine.layers = ()
    return [torch.cat([each[position] for position in sorted(each)]) for each in found]


def _read_head(folder: Path) -> Head:
    """Read a reward head from the weights alone, so that the model's own code need not run."""
    tensors: dict[str, torch.Tensor] = {}
    for path in folder.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            names = [name for name in list(file.keys()) if name.startswith(HEADS)]
            tensors |= {name: file.get_tensor(name).float() for name in names}
    layers = sorted(name.removesuffix("weight") for name in tensors if name.endswith("weight"))
    return [(tensors[f"{layer}weight"], tensors.get(f"{layer}bias")) for layer in layers]
