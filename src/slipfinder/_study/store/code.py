"""The code behind a job: its modules, and all that they import but for the engine and plumbing.

A module counts by its syntax tree, which has no comments, docstrings or layout.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import digest, read_json, sha256, write_json

PACKAGE = Path(__file__).resolve().parents[2]
_MEMORY = Path(".snakemake/slipfinder/modules.json")
_REMEMBERED = 1024  # modules, by their content
_NOISE = {"ctx", "kind", "type_comment", "type_ignores"}
_BY_NAME = {"import_module", "__import__", "spec_from_file_location", "run_path", "exec"}

# These only declare a job. All that they decide reaches it as params, which are keyed by value.
_DECLARING = (
    *("_study.job", "_study.declared", "_study.params", "_study.sweeps"),
    *("_settings", "_models.settings", "_evaluate.settings"),
)
_PLUMBING = ("_errors", "_files", "_git", "_keeper", "_plugins", "_progress")
# What to ask a model lies in these. The rest of `_models` is the engine, which its tests hold to
# plain forward passes.
ASKING = ("_models.base", "_models.template")
_OF_MODELS = (*ASKING, "_models.scoring", "_models.cost")


class Parsed(NamedTuple):
    hash: str
    imports: list[str]  # the modules that its statements import, or may
    imports_by_name: bool  # so that it could load any module beside it


class OwnCode:
    """Every job plans again, so what parsing found is kept, by the checksum of what was parsed."""

    def __init__(self) -> None:
        self._parsed: dict[str, list[object]] = {}
        self._is_changed, self._own = False, sha256(Path(__file__))
        with suppress(SlipfinderError, KeyError):
            self._parsed = read_json(_MEMORY)["modules"]
        self.behind, self._read = cache(self._behind), cache(self._read_once)
        self._source, self._templates = cache(_keyed_source), cache(_templates_in)

    def _behind(self, *modules: str) -> dict[str, tuple[Path, str]]:
        """These modules of slipfinder's with all that they import, each with its file and hash."""
        found, waiting = dict[str, tuple[Path, str]](), list(modules)
        while waiting:
            name = waiting.pop()
            if name in found or not (path := self._source(name)):
                continue
            parsed = self._read(name, path)
            found[name] = path, parsed.hash
            waiting += parsed.imports
            if parsed.imports_by_name:
                waiting += (f"{name.rpartition('.')[0]}.{each}" for each in modules_in(path.parent))
        for folder in {path.parent for path, _ in found.values()}:
            found |= self._templates(folder)
        return dict(sorted(found.items()))

    def _read_once(self, name: str, path: Path) -> Parsed:
        if (key := digest([name, sha256(path), self._own])[:24]) not in self._parsed:
            self._parsed[key], self._is_changed = list(parse(name, path)), True
        return Parsed._make(self._parsed[key])

    def save(self) -> None:
        if self._is_changed:
            with suppress(SlipfinderError):  # a read-only folder only costs time
                write_json(_MEMORY, {"version": 1, "modules": self._parsed}, indent=None)


def _keyed_source(module: str) -> Path | None:
    return source_under(PACKAGE.parent, module) if _is_keyed(module) else None


def _templates_in(folder: Path) -> dict[str, tuple[Path, str]]:
    return {
        path.relative_to(PACKAGE.parent).as_posix(): (path, str(file_hash(path)))
        for path in folder.glob("templates/*")
    }


def _is_keyed(module: str) -> bool:
    package, _, name = module.partition(".")
    if package != "slipfinder" or name in ("", *_DECLARING, *_PLUMBING):
        return False
    return name in _OF_MODELS or not name.startswith("_models")


def deciding_keys() -> list[Path]:
    """The files that are in no key, but whose defaults and plans decide what the keys are."""
    declaring = (source_under(PACKAGE, name) for name in _DECLARING)
    planning = ("plan.py", "*/plan.py", "graph.py", "checks_and_redos.py", "store/*code.py")
    study = PACKAGE / "_study"
    return [*filter(None, declaring), *(path for each in planning for path in study.glob(each))]


@cache
def engine_hash() -> str:
    files = sorted((PACKAGE / "_models").rglob("*.py"))
    return digest(list(map(sha256, files)))[:16]


def source_under(root: Path, name: str) -> Path | None:
    base = root.joinpath(*name.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", Path(f"{base}.py"))), None)


def modules_in(folder: Path) -> Iterator[str]:
    """The names of a folder's modules, with those of its packages."""
    yield from (path.stem for path in sorted(folder.glob("*.py")) if path.stem != "__init__")
    for package in sorted(path.parent for path in folder.glob("*/__init__.py")):
        yield from (package.name, *(f"{package.name}.{name}" for name in modules_in(package)))


def parse(name: str, path: Path) -> Parsed:
    return _parse(name, path, path.read_bytes())


@lru_cache(maxsize=_REMEMBERED)
def _parse(name: str, path: Path, content: bytes) -> Parsed:
    nodes: list[ast.AST] = []
    with suppress(SyntaxError, ValueError):  # as in a compiled module
        nodes = list(_running(ast.parse(content, path)))
    words = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    home = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
    return Parsed(str(file_hash(path)), list(_imports(nodes, home)), not _BY_NAME.isdisjoint(words))


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """A tree's nodes, without those that only a type checker reads."""
    if not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _running(child)


def _imports(nodes: Iterable[ast.AST], home: list[str]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = home[: len(home) + 1 - node.level] if node.level else []
            source = ".".join([*start, node.module] if node.module else start)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))


def file_hash(path: Path) -> str | None:
    """The hash of a module as it is now, or of any other file's bytes.

    None if it is gone or broken.
    """
    with suppress(OSError, SyntaxError, ValueError):
        content = path.read_bytes()
        return _module_hash(content) if path.suffix == ".py" else _hash(content)
    return None


@lru_cache(maxsize=_REMEMBERED)
def _module_hash(content: bytes) -> str:
    return _hash(ascii(outline(ast.parse(content))).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def outline(node: object) -> object:
    """The syntax tree as plain data. Unlike `ast.dump`, it is the same on every Python version."""
    if isinstance(node, list):
        return [outline(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.JoinedStr):  # some versions pad f-strings with empty constants
        return ["f", *(outline(part) for part in node.values if getattr(part, "value", 1) != "")]
    if isinstance(node, ast.AST):
        fields = ((k, outline(v)) for k, v in ast.iter_fields(node) if k not in _NOISE)
        return type(node).__name__, sorted((k, v) for k, v in fields if v is not None and v != [])
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
