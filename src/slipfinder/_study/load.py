"""Read params.yaml, and say where and how it is wrong."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from slipfinder._errors import SlipfinderError, check_version
from slipfinder._settings import KeyPath, cause_of, untagged
from slipfinder._study.params import Params
from slipfinder._study.sweeps import expand

PARAMS = Path("params.yaml")
_MOST_BYTES = 1 << 20
_MOST_VALUES = 200_000  # with aliases expanded
_MOST_DEPTH = 20


def load_params(path: Path = PARAMS) -> Params:
    content, lines = _parse(path)
    if not isinstance(content, dict):
        raise SlipfinderError(f"{path}: expected settings, starting with 'runs:'")
    if isinstance(content.get("version"), int):
        check_version(content["version"], 1, path)
    try:
        return Params.model_validate(content)
    except ValidationError as invalid:
        found: dict[str, dict[str, None]] = {}
        for error in invalid.errors():
            keys, cause = _as_written(error, content)
            # A union's members and a missing key appear in the location, but not in the file.
            place = next(keys[:n] for n in range(len(keys), -1, -1) if keys[:n] in lines)
            where = f"{path}:{lines[place]}: {'.'.join(map(str, place))}".removesuffix(": ")
            found.setdefault(where, {})[cause] = None
        messages = [f"{where}: {'; or '.join(causes)}" for where, causes in found.items()]
        raise SlipfinderError("\n".join(messages)) from None


def _as_written(error: ErrorDetails, content: Any) -> tuple[KeyPath, str]:
    """An error's place in the file, and its cause. That of a swept run lies in its sweep."""
    keys, cause = untagged(error["loc"]), cause_of(error, Params)
    if not keys and (own := re.fullmatch(r"([^.]+)\.sweep\.?(.*?): (.*)", cause, re.DOTALL)):
        return ("runs", own[1], "sweep", own[2]), own[3]
    if keys[:1] != ("runs",) or not keys[1:] or not isinstance(content.get("runs"), dict):
        return keys, cause
    if not (place := expand(content["runs"]).places.get(str(keys[1]))):
        return keys, cause
    inner = ".".join(map(str, keys[2:])) + "."
    swept = (key for key in place.settings if inner.startswith(f"{key}."))
    key = max(swept, key=len, default=None)
    return ("runs", place.sweep, *(("sweep", key) if key else keys[2:])), cause


def _parse(path: Path) -> tuple[Any, dict[KeyPath, int]]:
    """The file's content, and the line of each key."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise SlipfinderError(f"{path}: larger than the limit of 1 MB")
        loader = yaml.SafeLoader(path.read_bytes())
        if (root := loader.get_single_node()) is None:
            return None, {}
        lines: dict[KeyPath, int] = {}
        for place, line in _walk(root, (), 1):
            if place in lines:
                raise SlipfinderError(f"{path}:{line}: '{place[-1]}' is given twice; keep one")
            if len(place) > _MOST_DEPTH or len(lines) > _MOST_VALUES:
                raise RecursionError
            lines[place] = line
        return loader.construct_document(root), lines
    except OSError as error:
        raise SlipfinderError(
            f"{path}: {error.strerror}; run this in a study folder, or make one with "
            "'slipfinder init'"
        ) from None
    except RecursionError:
        raise SlipfinderError(
            f"{path}: past the limit of {_MOST_DEPTH} levels or {_MOST_VALUES:,} values"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SlipfinderError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise SlipfinderError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _walk(node: yaml.Node, place: KeyPath, line: int) -> Iterator[tuple[KeyPath, int]]:
    yield place, line
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _walk(value, (*place, str(key.value)), key.start_mark.line + 1)
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _walk(item, (*place, index), item.start_mark.line + 1)
