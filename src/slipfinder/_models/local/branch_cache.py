"""A transformers cache with a row for each prefix. The prefixes may be of unequal length.

Recurrent states have no length, so they stack as they are. Keys and values are padded on the left.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad
from transformers import DynamicCache, DynamicLayer
from transformers.cache_utils import DynamicSlidingWindowLayer

from slipfinder._models.local.engine import Tokens

_BY_POSITION = ("keys", "values")


class Rows(NamedTuple):
    cache: Any
    prefixes: Sequence[Tokens]


def new_cache(config: Any) -> Any:
    """Its layers keep every key, so that all are equally long. A window is left to the mask."""
    cache = DynamicCache(config=config)
    for index, layer in enumerate(cache.layers):
        if type(layer) is DynamicSlidingWindowLayer:
            cache.layers[index] = DynamicLayer()
        elif getattr(layer, "is_sliding", False):
            raise NotImplementedError("this layer drops old keys, so its rows cannot be padded")
    return cache


def bytes_of(cache: Any) -> int:
    return sum(tensor.nbytes for _, tensor in _tensors(cache))


def blank(cache: Any) -> Rows:
    """The row of the empty prefix, in the shape of a cache with one row."""
    zeros = {id(old): _fitted(name, torch.zeros_like(old), 0) for name, old in _tensors(cache)}
    return Rows(copy.deepcopy(cache, zeros), [()])


def gathered(sources: Sequence[Rows], wanted: set[Tokens]) -> Rows:
    """These prefixes in a new cache, each from the first source that has it."""
    picks, prefixes, missing = [], list[Tokens](), set(wanted)
    for cache, held in sources:
        if found := {prefix: row for row, prefix in enumerate(held) if prefix in missing}:
            picks.append((cache, list(found.values())))
            prefixes += found
            missing -= found.keys()
    return Rows(selected(picks, max(map(len, prefixes))), prefixes)


def selected(picks: Sequence[tuple[Any, list[int]]], length: int) -> Any:
    """Those rows of those caches, in a copy, since a pass changes its cache in place."""
    caches = [cache for cache, _ in picks]
    rows = [torch.tensor(own) for _, own in picks]
    new = {}
    for alike in zip(*map(_tensors, caches), strict=True):
        parts = [
            _fitted(name, tensor, length).index_select(0, own.to(tensor.device))
            for (name, tensor), own in zip(alike, rows, strict=True)
        ]
        _, first = alike[0]
        new[id(first)] = torch.cat(parts) if len(parts) > 1 else parts[0]
    cache = copy.deepcopy(caches[0], new)  # which puts the new tensors in the old ones' places
    for layer in cache.layers:
        if hasattr(layer, "cumulative_length_linear"):  # from which positions and masks are made
            layer.cumulative_length_linear.fill_(length)
    return cache


def _fitted(name: str, tensor: torch.Tensor, length: int) -> torch.Tensor:
    if name not in _BY_POSITION:
        return tensor
    spare = tensor.shape[-2] - length
    return tensor[..., spare:, :] if spare >= 0 else pad(tensor, (0, 0, -spare, 0))


def _tensors(cache: Any) -> Iterator[tuple[str, torch.Tensor]]:
    for layer in cache.layers:
        for name, member in vars(layer).items():
            for item in member.values() if isinstance(member, dict) else [member]:
                if isinstance(item, torch.Tensor) and item.ndim > 1:
                    yield name, item
