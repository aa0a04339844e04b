"""The hash of a task's or a localizer's code, wherever that lies."""

import sys
from functools import cache
from pathlib import Path

from slipfinder._config.base import Plugin
from slipfinder._lineage.code import code_hash
from slipfinder._plugins import Family


def plugin_code(family: Family, settings: Plugin) -> object:
    """All that decides its behaviour, beyond what its settings' values say."""
    given = settings.model_dump()
    makers = family.find(settings.name), *type(family.make(given)).__mro__
    modules = sorted({maker.__module__ for maker in makers})
    # The standard library is left out, so that Pythons agree.
    hashes = [_own(m) for m in modules if m.split(".")[0] not in sys.stdlib_module_names]
    nested = [value for _, value in sorted(given.items()) if isinstance(value, dict | list)]
    return hashes, repr(nested)  # a key ignores a mapping's order; a plugin may not


@cache
def _own(module: str) -> str:
    """With what it imports from its own package, or from the study folder."""
    path = Path(str(sys.modules[module].__file__))
    root = path.parents[module.count(".") + (path.name == "__init__.py")]
    installed = root.name in ("site-packages", "dist-packages") or module.startswith("slipfinder.")
    return code_hash(
        module, root, module.split(".")[0] if installed else "", skip=("slipfinder._errors",)
    )
