"""Read params.yaml, and say where and how it is wrong."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from slipfinder._config.params import Params
from slipfinder._config.sweeps import expand
from slipfinder._errors import SlipfinderError, check_version, suggest

PARAMS = Path("params.yaml")
_MOST_BYTES = 1 << 20
_MOST_VALUES = 200_000  # with aliases expanded
_MOST_DEPTH = 20
Place = tuple[str | int, ...]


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


def _as_written(error: ErrorDetails, content: Any) -> tuple[Place, str]:
    """Its place in the file and its cause. A swept run's is in the run that has the sweep."""
    keys, cause = _untagged(error["loc"]), _cause(error, Params)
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


def validated(kind: Any, given: object) -> Any:
    """Settings that come as arguments instead of in a file."""
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = "".join(f"{part}: " for part in _untagged(error["loc"]))
        raise SlipfinderError(key + _cause(error, kind)) from None


def _parse(path: Path) -> tuple[Any, dict[Place, int]]:
    """The file's content, and the line of each key."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise SlipfinderError(f"{path}: larger than the limit of 1 MB")
        loader = yaml.SafeLoader(path.read_bytes())
        if (root := loader.get_single_node()) is None:
            return None, {}
        lines: dict[Place, int] = {}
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


def _walk(node: yaml.Node, place: Place, line: int) -> Iterator[tuple[Place, int]]:
    yield place, line
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _walk(value, (*place, str(key.value)), key.start_mark.line + 1)
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _walk(item, (*place, index), item.start_mark.line + 1)


def _cause(error: ErrorDetails, root: Any) -> str:
    last = str(error["loc"][-1]) if error["loc"] else ""
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key; {suggest(last, _keys_at(root, error['loc'][:-1]))}"
        case "missing":
            return f"add the key '{last}'"
        case "value_error":
            return error["msg"].removeprefix("Value error, ")
        case "string_pattern_mismatch":
            if last == "key_env":  # not echoed, in case it is the key itself
                return "give the name of an environment variable, in capitals"
            return "name it with up to 64 letters, digits, '-' and '_'"
        case "model_type" | "dict_type":
            return f"should hold indented keys, not {error['input']!r:.60}"
    return f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}"


def _untagged(place: Place) -> Place:
    """Without the tags, such as <TaskRun>, that say which member of a union was tried."""
    return tuple(part for part in place if not str(part).endswith(("Run>", "Settings>")))


def _keys_at(root: Any, place: Place) -> list[str]:
    members = list(_models_in(root))
    for part in place:
        if tagged := [model for model in members if part == f"<{model.__name__}>"]:
            members = tagged
        elif len(members) == 1 and (field := members[0].model_fields.get(str(part))):
            members = list(_models_in(field.annotation)) or members
    return list(members[0].model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
