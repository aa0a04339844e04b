"""Shared beginnings of texts or of token sequences."""

from os.path import commonprefix
from typing import Any


def shared_length(*sequences: Any) -> int:
    return len(commonprefix(sequences))  # noqa: RUF071 - these are no paths
