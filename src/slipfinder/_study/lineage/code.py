"""A hash of what code does: of its syntax tree, which has no comments, docstrings or layout."""

import ast
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import digest, read_json, sha256, write_json

_MEMORY = Path(".snakemake/slipfinder/code.json")
_PACKAGE = Path(__file__).parents[2]
_SOURCES = (".py", ".j2", ".js", ".css", ".txt")
_NOISE = {"ctx", "kind", "type_comment", "type_ignores"}


class CodeHashes:
    """Every job plans again, so what parsing found is kept, by the checksum of what was parsed."""

    def __init__(self) -> None:
        self._parsed: dict[str, str] = {}
        self._is_changed, self._own = False, sha256(Path(__file__))
        with suppress(SlipfinderError, KeyError):
            self._parsed = read_json(_MEMORY)["hashes"]
        self.of = cache(self._of)

    def _of(self, name: str) -> dict[str, str]:
        """The hash of each package or module that a name of the contract stands for."""
        return {
            f"slipfinder.{unit}": digest({path.name: self._file(path) for path in paths})[:16]
            for unit, paths in files_of(name)
        }

    def _file(self, path: Path) -> str:
        if (key := digest([sha256(path), self._own])) not in self._parsed:
            self._parsed[key], self._is_changed = str(file_hash(path)), True
        return self._parsed[key]

    def save(self) -> None:
        if self._is_changed:
            with suppress(SlipfinderError):  # a read-only folder only costs time
                write_json(_MEMORY, {"version": 1, "hashes": self._parsed}, indent=None)


def files_of(name: str) -> Iterator[tuple[str, list[Path]]]:
    """Each package or module that a name of the contract stands for, with its files."""
    path = _PACKAGE.joinpath(*name.removesuffix(".*").split("."))
    if not path.is_dir():
        yield name, [path.with_suffix(".py")]
        return
    folders = [path, *sorted(path.rglob("*/"))] if name.endswith(".*") else [path]
    for folder in (each for each in folders if each.name != "__pycache__"):
        files = [each for each in folder.iterdir() if each.suffix in _SOURCES]
        yield ".".join(folder.relative_to(_PACKAGE).parts), sorted(files)


def file_hash(path: Path) -> str | None:
    """The hash of a module as it is now, or of any other file's bytes.

    None if it is gone or broken.
    """
    with suppress(OSError, SyntaxError, ValueError):
        content = path.read_bytes()
        if path.suffix == ".py":
            content = ascii(outline(ast.parse(content, path))).encode()
        return hashlib.sha256(content).hexdigest()[:16]
    return None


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
