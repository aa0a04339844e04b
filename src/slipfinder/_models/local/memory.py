"""How much memory each model's cache may take."""

from typing import Any
from weakref import WeakSet

import torch

from slipfinder._models.local.engine import Engine

_SHARING = WeakSet[Engine]()  # those on a GPU that were given no budget of their own


def cache_budget(model: Any, memory_gb: float | None) -> int:
    """By default all caches share half of what the weights leave of a GPU. Passes need the rest."""
    if memory_gb is not None:
        return int(memory_gb * 2**30)
    if (free := free_on_gpu(model.device)) is not None:
        return free // 2 // (len(_SHARING) + 1)
    return max(2**30, int(model.get_memory_footprint()))


def free_on_gpu(device: torch.device) -> int | None:
    if device.type != "cuda":
        return None
    torch.cuda.empty_cache()  # or what torch keeps for reuse would count as taken
    return torch.cuda.mem_get_info(device)[0]


def make_room() -> None:
    """Drop the caches, so that another model's weights fit. They fill again when they are used."""
    for engine in _SHARING:
        engine.resize(engine.budget)


def share(engine: Engine) -> None:
    """Give all the default budget that this engine has just got."""
    if free_on_gpu(engine.model.device) is not None:
        for other in _SHARING:
            other.resize(engine.budget)
        _SHARING.add(engine)
