"""From a model's settings to its backend, imported only now."""

from typing import Any

from slipfinder._models.base import Model


def load_model(name: str, **settings: Any) -> Model:
    if settings.get("url"):
        from slipfinder._models.server import ServedModel

        return ServedModel(name, **settings)
    from slipfinder._models.local import load_local

    return load_local(name, **settings)
