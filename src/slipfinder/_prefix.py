"""Shared beginnings of texts or of token sequences."""

from collections.abc import Sequence
from typing import Any


def shared_length(*sequences: Sequence[Any]) -> int:
    columns = zip(*sequences, strict=False)
    differing = (at for at, column in enumerate(columns) if len(set(column)) > 1)
    return next(differing, min(map(len, sequences)))
