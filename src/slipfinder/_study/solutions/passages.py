"""A shard of free-form solutions, as safetensors: every token, with its logprob and its rivals."""

import json
import math
from collections.abc import Sequence
from itertools import islice, repeat
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from slipfinder._errors import check_version
from slipfinder._files import atomic
from slipfinder._models.base import Passage
from slipfinder._trace.trace import Token, Whole


def write_solutions(path: Path, passages: Sequence[Passage]) -> None:
    """A row per token: the one written, then its alternatives. -1 fills a short row."""
    rows = [[token[:2], *token.alternatives] for each in passages for token in each.tokens]
    texts = sorted({text for row in rows for text, _ in row})
    number_of = {text: number for number, text in enumerate(texts)}
    shape = len(rows), max(map(len, rows), default=1)
    text, logprob = np.full(shape, -1, np.int32), np.full(shape, np.nan, np.float32)
    for index, row in enumerate(rows):
        text[index, : len(row)] = [number_of[name] for name, _ in row]
        logprob[index, : len(row)] = [
            np.nan if p is None else math.log(p or 1e-300) for _, p in row
        ]
    about = [each._asdict() | {"tokens": len(each.tokens)} for each in passages]
    header = json.dumps({"version": 3, "texts": texts, "solutions": about})
    wholes = [token.whole for each in passages for token in each.tokens]
    arrays = {"text": text, "logprob": logprob, "whole": np.array(wholes, np.float32)}
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, {"slipfinder": header}))


def read_solutions(path: Path) -> list[Passage]:
    with safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["slipfinder"])
        check_version(header["version"], 3, path)
        numbers, chances = file.get_tensor("text"), np.exp(file.get_tensor("logprob"), dtype=float)
        wholes = file.get_tensor("whole").tolist() if header["version"] > 2 else repeat(())

    def token(numbers: list[int], chances: list[float], whole: Sequence[float]) -> Token:
        pairs = zip(numbers, chances, strict=True)
        (text, chance), *others = ((header["texts"][n], p) for n, p in pairs if n >= 0)
        known = Whole(*(None if math.isnan(each) else each for each in whole))
        return Token(text, None if math.isnan(chance) else chance, tuple(others), known)

    tokens = map(token, numbers.tolist(), chances.tolist(), wholes)
    return [
        Passage(**each | {"tokens": tuple(islice(tokens, each["tokens"]))})
        for each in header["solutions"]
    ]
