"""All that decides what a task, a check, a grader or a localizer does, wherever it lies."""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import digest
from slipfinder._plugins import Family
from slipfinder._settings import Plugin
from slipfinder._study.lineage.code import file_hash

_ELSEWHERE = re.compile(rf"/(?:site|dist)-packages/|^{re.escape(sysconfig.get_path('stdlib'))}/")


class Code(NamedTuple):
    modules: dict[str, str]
    data: tuple[Path, ...] = ()  # the files that it declares
    packages: tuple[str, ...] = ()  # of slipfinder's own, in which a built-in class lies


def plugin_code(family: Family, *plugins: Plugin) -> Code:
    """The code and the data of these classes. Their settings' values are keyed elsewhere."""
    modules, data, packages = dict[str, str](), list[Path](), set[str]()
    for settings in plugins:
        given = settings.model_dump()
        maker = family.find(settings.name)
        with _imports_by_name() as imported:
            made = family.make(given)
        held = _namespaces({"__name__": "", **getattr(made, "__dict__", {})})
        helpers = {*imported, *(namespace.get("__name__", "") for namespace in held)}
        own = {
            name
            for name in helpers
            if (path := _file_of(sys.modules.get(name))) and _is_users(name, path)
        }
        for name in {each.__module__ for each in (maker, *type(made).__mro__)} | own:
            if name.startswith("slipfinder._"):
                packages.add(name.removeprefix("slipfinder.").rpartition(".")[0])
            else:
                modules |= _users(name)
        # A key ignores a mapping's order; a plugin may not.
        if nested := [
            value for _, value in sorted(given.items()) if isinstance(value, dict | list)
        ]:
            modules[f"the settings of {settings.name}"] = digest(repr(nested))[:16]
        data += _declared(made)
    return Code(modules, tuple(data), tuple(sorted(packages)))


def function_code(family: Family, names: Iterable[str]) -> Code:
    """The code of these functions of the user's."""
    modules = dict[str, str]()
    for name in names:
        if not callable(function := family.find(name)):
            raise SlipfinderError(f"'{name}' is no function")
        named = name.replace(":", ".").rpartition(".")[0]
        modules |= _users(named) | _users(getattr(function, "__module__", None) or named)
    return Code(modules)


@contextmanager
def _imports_by_name() -> Iterator[set[str]]:
    """What `import_module` gives meanwhile. One that is loaded already leaves no other sign."""
    imported, before = set[str](), sys.getprofile()

    def note(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and frame.f_code is import_module.__code__ and result:
            imported.add(result.__name__)

    sys.setprofile(note)
    try:
        yield imported
    finally:
        sys.setprofile(before)


def loaded_modules() -> dict[str, Path]:
    """The user's own modules that this process has imported."""
    paths = {name: _file_of(module) for name, module in list(sys.modules.items())}
    return {n: path for n, path in paths.items() if path and _is_users(n, path) and n[:2] != "__"}


def hashes_of(paths: Iterable[Path]) -> dict[str, str | None]:
    return {Path(os.path.relpath(path)).as_posix(): file_hash(path) for path in paths}


def _declared(plugin: Any) -> Iterator[Path]:
    given = getattr(plugin, "data_files", ())
    for path in map(Path, [given] if isinstance(given, str | os.PathLike) else given):
        if not path.exists():
            raise SlipfinderError(f"data_files: there is no file '{path}'")
        yield from sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


@cache
def _users(start: str) -> dict[str, str]:
    """A module with what it has loaded, and what it would import from where Python now looks.

    Of installed packages only its own counts, and of the standard library nothing.
    """
    package = start.partition(".")[0]
    if package in sys.stdlib_module_names:
        return {}

    def counts(name: str, path: Path) -> bool:
        is_its_own = name == start or name.partition(".")[0] == package != "slipfinder"
        return is_its_own or _is_users(name, path)

    held, waiting = dict[str, Path](), [vars(sys.modules[start])]
    while waiting:
        namespace = waiting.pop()
        name, file = namespace.get("__name__", ""), namespace.get("__file__")
        if file and name not in held and counts(name, Path(file)):
            held[name] = Path(file)
            waiting += _namespaces(namespace)

    def find(name: str) -> Path | None:
        on_path = (_source_under(Path(root), name) for root in sys.path)
        path = (
            held.get(name) or _file_of(sys.modules.get(name)) or next(filter(None, on_path), None)
        )
        return path if path and counts(name, path) else None

    hashes, names = dict[str, str](), list(held)
    while names:
        if (name := names.pop()) and name not in hashes and (path := find(name)):
            hashes[name] = str(file_hash(path))
            names += [*_imports(name, path), name.rpartition(".")[0]]
    return dict(sorted(hashes.items()))


def _source_under(root: Path, name: str) -> Path | None:
    base = root.joinpath(*name.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", Path(f"{base}.py"))), None)


def _imports(name: str, path: Path) -> Iterator[str]:
    """The modules that a module's statements import, or may."""
    home = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
    for node in ast.walk(ast.parse(path.read_bytes(), path)) if path.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = home[: len(home) + 1 - node.level] if node.level else []
            source = ".".join([*start, node.module] if node.module else start)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))


def _namespaces(namespace: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The namespaces of the modules that this one holds something of."""
    for name, value in list(namespace.items()):
        if isinstance(value, FunctionType):
            yield value.__globals__
        elif isinstance(value, type) and value.__module__ in sys.modules:
            yield vars(sys.modules[value.__module__])
        # A package gains an attribute for each submodule that anyone imports.
        elif isinstance(value, ModuleType) and value.__name__ != f"{namespace['__name__']}.{name}":
            yield vars(value)


def _file_of(module: object) -> Path | None:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file) if isinstance(file, str) and os.path.isfile(file) else None


def _is_users(name: str, path: Path) -> bool:
    return not (_ELSEWHERE.search(str(path)) or name.partition(".")[0] == "slipfinder")
