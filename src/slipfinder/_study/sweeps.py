"""A run with a `sweep` stands for one run with each combination of the values listed there."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from slipfinder._settings import Settings

MOST_RUNS = 1000  # of one sweep
_LONGEST_NAME = 64
_NAMED = ("task", "model")  # mappings that are of no use without their name
_PLAIN = re.compile(r"[A-Za-z0-9]+")


class Swept(Settings):
    """A run's place in a sweep."""

    sweep: str  # the name in params.yaml
    settings: dict[str, Any]  # by swept key: a number, or a text that names the value
    pools: list[str] = []  # the runs, one for each seed, that it is made of


class Expanded(NamedTuple):
    runs: dict[str, Any]  # as params.yaml would give them
    places: dict[str, Swept]  # of the swept runs, and of each pool of their seeds


def expand(given: dict[str, Any]) -> Expanded:
    found = Expanded({}, {})
    for name, run in given.items():
        is_swept = isinstance(run, dict) and "sweep" in run
        for own, settings, place in _runs(str(name), run) if is_swept else [(name, run, None)]:
            if own in found.runs or own in found.places or (place and own != name and own in given):
                raise ValueError(f"two runs would be named '{own}'; rename {name}")
            found.runs.update({own: settings} if not (place and place.pools) else {})
            found.places.update({own: place} if place else {})
    return found


def _runs(name: str, run: dict[str, Any]) -> Iterator[tuple[str, Any, Swept | None]]:
    """Each run with its name; and after those that differ only in their seed, their pool."""
    base = {key: value for key, value in run.items() if key != "sweep"}
    if not (sweep := _checked(name, run["sweep"])):
        yield name, base, None
        return
    for key in sweep:
        head = key.partition(".")[0]
        if head in _NAMED and {head, f"{head}.name"}.isdisjoint([*run, *sweep]):
            raise ValueError(f"{name}.sweep.{key}: the run has no {head}; add the key '{head}'")
    others = {key: values for key, values in sweep.items() if key != "seed"}
    seeds = [{"seed": seed} for seed in sweep["seed"]] if "seed" in sweep else [{}]
    for values in product(*others.values()):
        cell = dict(zip(others, values, strict=True))
        names = [_name(name, cell | seed) for seed in seeds]
        for own, seed in zip(names, seeds, strict=True):
            shown = _shown(cell | seed, sweep)
            yield own, _with(base, cell | seed, name), Swept(sweep=name, settings=shown)
        if len(seeds) > 1:
            pool = Swept(sweep=name, settings=_shown(cell, sweep), pools=names)
            yield _name(name, cell), None, pool


def _checked(name: str, sweep: Any) -> dict[str, list[Any]]:
    if not isinstance(sweep, dict | None):
        raise ValueError(f"{name}.sweep: give keys with lists of values, as in 'seed: [0, 1]'")
    for key, values in (sweep := {str(key): each for key, each in (sweep or {}).items()}).items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"{name}.sweep.{key}: give a list of values, such as [2, 3]")
        if len(set(map(_text, values))) < len(values):
            raise ValueError(f"{name}.sweep.{key}: list each value once")
    if (size := math.prod(map(len, sweep.values()))) > MOST_RUNS:
        raise ValueError(f"{name}.sweep: its {size:,} runs are past the limit of {MOST_RUNS:,}")
    return dict(sweep)


def _with(run: dict[str, Any], values: dict[str, Any], name: str) -> dict[str, Any]:
    def put(at: Any, keys: list[str], value: Any) -> Any:
        if not keys:
            return value
        at = {"name": at} if isinstance(at, str) else {} if at is None else at
        if not isinstance(at, dict):
            raise ValueError(f"{name}.sweep: '{keys[0]}' lies in no mapping; sweep the whole value")
        return {**at, keys[0]: put(at.get(keys[0]), keys[1:], value)}

    for key in sorted(values):  # so `model` comes before `model.dtype`
        run = put(run, key.split("."), values[key])
    return run


def _shown(values: dict[str, Any], sweep: dict[str, list[Any]]) -> dict[str, Any]:
    """A mapping goes by its name, if that tells it from the others."""

    def named(value: Any) -> Any:
        return value.get("name") if isinstance(value, dict) else value

    def shown(key: str, value: Any) -> Any:
        is_distinct = [*map(named, sweep[key])].count(named(value)) == 1
        short = named(value) if is_distinct else value
        return short if isinstance(short, str | int | float) else _text(value)

    return {key: shown(key, value) for key, value in values.items()}


def _name(sweep: str, values: dict[str, Any]) -> str:
    """It depends on a run's own values alone, so that one more value renames nothing."""
    keys = sorted(values, key=lambda key: (key == "seed", key))
    whole = "-".join([sweep, *(_slug(key, values[key]) for key in keys)])
    return whole if len(whole) <= _LONGEST_NAME else f"{whole[:55]}-{_hash(whole)}"


def _slug(key: str, value: Any) -> str:
    last = "_".join(_PLAIN.findall(key.rpartition(".")[2]))
    if isinstance(value, str | int) and _PLAIN.fullmatch(str(value)):
        return f"{last}{('_' if isinstance(value, str) else '')}{value}"
    named = value.get("name", last) if isinstance(value, dict) else value
    words = _PLAIN.findall(named.split("/")[-1] if isinstance(named, str) else f"{last}{value}")
    return "_".join([*words, _hash(_text(value))[:4]])


def _text(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
