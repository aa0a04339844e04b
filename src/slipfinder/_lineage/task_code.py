"""The hash of a task's code, wherever that lies."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from slipfinder._lineage.code import code_hash


def modules_hash(modules: Iterable[str]) -> list[str]:
    """Each module's hash. The standard library is left out, so that Pythons agree."""
    return [_own(m) for m in sorted(set(modules)) if m.split(".")[0] not in sys.stdlib_module_names]


@cache
def _own(module: str) -> str:
    """With what it imports from its own package, or from the study folder."""
    path = Path(str(sys.modules[module].__file__))
    root = path.parents[module.count(".") + (path.name == "__init__.py")]
    installed = root.name in ("site-packages", "dist-packages") or module.startswith("slipfinder.")
    return code_hash(module, root, module.split(".")[0] if installed else "")
