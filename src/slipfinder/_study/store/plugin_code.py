"""All that decides what a task, a check, a grader or a localizer does, wherever it lies."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import digest
from slipfinder._plugins import Family
from slipfinder._settings import Plugin
from slipfinder._study.store.code import file_hash, modules_in, parse, source_under

_ELSEWHERE = re.compile(rf"/(?:site|dist)-packages/|^{re.escape(sysconfig.get_path('stdlib'))}/")


class Code(NamedTuple):
    modules: dict[str, str]  # the hash of each of the user's
    paths: tuple[Path, ...] = ()  # of those
    data: tuple[Path, ...] = ()  # the files that it declares
    built_in: tuple[str, ...] = ()  # the modules of slipfinder's own that hold its classes

    def beside(self, other: "Code | None") -> "Code":
        more = other or Code({})
        paths, data = self.paths + more.paths, self.data + more.data
        return Code(self.modules | more.modules, paths, data, self.built_in + more.built_in)


def plugin_code(family: Family, *plugins: Plugin) -> Code:
    """The code and the data of these classes. Their settings' values are keyed elsewhere."""
    names, data, of_settings = set[str](), list[Path](), dict[str, str]()
    for settings in plugins:
        given = settings.model_dump()
        maker, made = family.find(settings.name), family.make(given)
        names |= {each.__module__ for each in (maker, *type(made).__mro__)}
        for namespace in _namespaces({"__name__": "", **getattr(made, "__dict__", {})}):
            name, file = namespace.get("__name__", ""), namespace.get("__file__")
            if name in sys.modules and file and _is_users(name, Path(file)):
                names.add(name)
        # A key ignores a mapping's order; a plugin may not.
        if nested := [
            value for _, value in sorted(given.items()) if isinstance(value, dict | list)
        ]:
            of_settings[f"the settings of {settings.name}"] = digest(repr(nested))[:16]
        data += _declared(made)
    code = _code_of(names)
    return code._replace(modules=code.modules | of_settings, data=tuple(data))


def function_code(family: Family, names: Iterable[str]) -> Code:
    """The code of these functions of the user's."""
    modules = set[str]()
    for name in names:
        if not callable(function := family.find(name)):
            raise SlipfinderError(f"'{name}' is no function")
        named = name.replace(":", ".").rpartition(".")[0]
        modules |= {named, getattr(function, "__module__", None) or named}
    return _code_of(modules)


def _code_of(modules: set[str]) -> Code:
    built_in = {name for name in modules if name.startswith("slipfinder.")}
    files = {
        name: path for start in sorted(modules - built_in) for name, path in _users(start).items()
    }
    hashes = {name: str(file_hash(path)) for name, path in files.items()}
    return Code(hashes, tuple(files.values()), built_in=tuple(sorted(built_in)))


def _declared(plugin: Any) -> Iterator[Path]:
    given = getattr(plugin, "data_files", ())
    for path in map(Path, [given] if isinstance(given, str | os.PathLike) else given):
        if not path.exists():
            raise SlipfinderError(f"data_files: there is no file '{path}'")
        yield from sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


@cache
def _users(start: str) -> dict[str, Path]:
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
        on_path = (source_under(Path(root), name) for root in sys.path)
        path = (
            held.get(name) or _file_of(sys.modules.get(name)) or next(filter(None, on_path), None)
        )
        return path if path and counts(name, path) else None

    found, names = dict[str, Path](), list(held)
    while names:
        if (name := names.pop()) and name not in found and (path := find(name)):
            found[name], parsed = path, parse(name, path)
            names += [*parsed.imports, name.rpartition(".")[0]]
            if parsed.imports_by_name:
                names += _within_reach(name, path)
    return dict(sorted(found.items()))


def _within_reach(name: str, path: Path) -> Iterator[str]:
    """What a module that imports by name may load: those beside it, and the study's own."""
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    yield from (f"{package}.{each}".lstrip(".") for each in modules_in(path.parent))
    for root in (Path(entry).absolute() for entry in sys.path):
        if root.is_relative_to(Path.cwd()) and not _ELSEWHERE.search(f"{root}/"):
            yield from modules_in(root)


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
