"""Models that a caller names, checked and loaded once."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from slipfinder._config.load import validated
from slipfinder._config.params import ModelSettings
from slipfinder._models.base import Model
from slipfinder._models.load import load_model

Named = str | Mapping[str, Any]  # as in params.yaml


def cached_model(model: Named | ModelSettings) -> Model:
    """So that a loop over problems loads its models once."""
    return _load(validated(ModelSettings, model))


@lru_cache(maxsize=2)
def _load(settings: ModelSettings) -> Model:
    return load_model(**settings.used())
