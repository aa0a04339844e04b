"""From a model's settings to its backend, imported only now."""

from typing import Any

from slipfinder._models.base import Model


def load_model(name: str, **settings: Any) -> Model:
    from slipfinder._models.local import load_local

    return load_local(name, **settings)
