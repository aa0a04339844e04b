"""From a model's settings to its backend, imported only now."""

from functools import lru_cache
from importlib import import_module
from typing import Any

from slipfinder._config.models import BACKENDS, Compute, ModelSettings
from slipfinder._models.base import Model


def load_model(settings: ModelSettings, compute: Compute, **stored: Any) -> Model:
    """`stored` says how much of each distribution to keep: `top_k` and `all_logits`."""
    model: Model = import_module(BACKENDS[settings.backend]).load(settings, compute, **stored)
    return model


@lru_cache(maxsize=2)
def cached_model(settings: ModelSettings) -> Model:
    """So that a loop over problems loads its models once."""
    return load_model(settings, Compute())
