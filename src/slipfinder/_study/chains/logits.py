"""The files of a shard: its problems as JSON, and its chains' logits as safetensors."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from slipfinder._errors import check_version
from slipfinder._files import atomic, read_json, write_json
from slipfinder._tasks.base import Problem
from slipfinder._tasks.scaffold import Scaffold
from slipfinder._trace.trace import Step, Steps, values_of
from slipfinder._trace.values import Choice, Distribution, Options, confidence_of


def write_problems(path: Path, scaffold: Scaffold, problems: dict[str, Problem]) -> None:
    stored = {name: asdict(problem) for name, problem in problems.items()}
    write_json(path, {"version": 1, "scaffold": scaffold.to_json(), "problems": stored}, None)


def read_problems(path: Path) -> tuple[Scaffold, dict[str, Problem]]:
    stored = read_json(path)
    problems = {name: Problem(**problem) for name, problem in stored["problems"].items()}
    return Scaffold.from_json(stored["scaffold"]), problems


def write_logits(path: Path, chains: Sequence[Steps]) -> None:
    """One row per token that the model chose. Lists of tokens lie end to end, with their sizes."""
    rows = [
        (index, number, choice)
        for index, chain in enumerate(chains)
        for number, step in enumerate(chain, 1)
        for choice in step.choices
    ]
    weighed = [choice.options.distribution for *_, choice in rows]
    texts = sorted({text for each in weighed for text in (*each.allowed, *each.top)})
    number_of = {text: number for number, text in enumerate(texts)}
    whole: dict[str, list[int]] = {
        "chain": [index for index, _, _ in rows],
        "step": [number for _, number, _ in rows],
        "taken": [choice.taken for *_, choice in rows],
        "can_end": [choice.options.can_end for *_, choice in rows],
        "context_tokens": [each.context_tokens for each in weighed],
    }
    real: dict[str, Any] = {
        "normalizer": [each.normalizer for each in weighed],
        "entropy": [each.entropy for each in weighed],
        "unseen": [each.unseen for each in weighed],
        "self_certainty": [each.self_certainty for each in weighed],
    }
    for kind in ("allowed", "top"):
        whole[f"{kind}_size"] = [len(getattr(each, kind)) for each in weighed]
        whole[f"{kind}_text"] = [number_of[t] for r in weighed for t in getattr(r, kind)]
        real[f"{kind}_logits"] = np.concatenate([getattr(r, f"{kind}_logits") for r in weighed])
    if weighed[0].all_logits is not None:
        real["all_logits"] = [each.all_logits for each in weighed]
    arrays: dict[str, NDArray[Any]] = {name: np.array(v, np.int32) for name, v in whole.items()}
    arrays |= {name: np.array(values, np.float32) for name, values in real.items()}
    header = {"version": 2, "texts": texts, "values": [values_of(chain) for chain in chains]}
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, {"slipfinder": json.dumps(header)}))


def read_logits(path: Path) -> list[Steps]:
    """The chains again, without their lines or the whole vocabulary's logits."""
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["slipfinder"])
        check_version(header["version"], 2, path)
        arrays = {name: file.get_tensor(name) for name in set(file.keys()) - {"all_logits"}}
    texts = np.array(header["texts"], dtype=object)
    lists: list[Any] = []
    for kind in ("allowed", "top"):
        cuts = np.cumsum(arrays[f"{kind}_size"])[:-1]
        lists.append(map(tuple, np.split(texts[arrays[f"{kind}_text"]], cuts)))
        lists.append(np.split(arrays[f"{kind}_logits"], cuts))
    arrays.setdefault("self_certainty", np.full(len(arrays["entropy"]), np.nan))  # in version 1
    names = "normalizer", "entropy", "context_tokens", "unseen", "self_certainty"
    scalars = (arrays[name].tolist() for name in names)
    places = (arrays[name].tolist() for name in ("chain", "step", "taken", "can_end"))
    choices: list[list[list[Choice]]] = [[[] for _ in values] for values in header["values"]]
    for each, chain, step, taken, can_end in zip(
        map(Distribution, *lists, *scalars), *places, strict=True
    ):
        choices[chain][step - 1].append(Choice(Options(each, bool(can_end)), taken))
    return [
        tuple(
            Step(value, confidence_of(own), value=value, choices=tuple(own))
            for value, own in zip(values, steps, strict=True)
        )
        for values, steps in zip(header["values"], choices, strict=True)
    ]


def read_shard(problems: Path, logits: Path) -> tuple[Scaffold, dict[str, tuple[Problem, Steps]]]:
    """Each chain by name, as it was decoded."""
    scaffold, drawn = read_problems(problems)
    chains = {}
    for (name, problem), steps in zip(drawn.items(), read_logits(logits), strict=True):
        lines = zip(steps, scaffold.lines(problem, values_of(steps)), strict=True)
        chains[name] = problem, tuple(replace(step, text=line) for step, line in lines)
    return scaffold, chains
