"""What decoding asks of a model, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from slipfinder._files import Json
from slipfinder._values import Partial, Values

Message = dict[str, str]


@dataclass(frozen=True)
class Query:
    """What comes after `text`, among the tokens that continue `partial`?"""

    text: str
    partial: Partial


@dataclass(frozen=True, eq=False)
class Reading:
    """One next-token distribution. A logit less `normalizer` is a log-probability."""

    allowed: tuple[str, ...]
    allowed_logits: NDArray[np.float32]
    top: tuple[str, ...]
    top_logits: NDArray[np.float32]
    normalizer: float
    entropy: float  # of the whole vocabulary, in nats
    context_tokens: int
    unseen: float = 0.0  # the most probability that allowed tokens which a server left out can have
    all_logits: NDArray[np.float32] | None = None


class Draft(NamedTuple):
    """Freely written text."""

    text: str
    finished: bool  # and not cut off by the limit
    tokens: int


class Model(Protocol):
    def chat(self, messages: Sequence[Message]) -> str | None:
        """The text up to the assistant's reply, thinking off; None without a chat template."""

    def joins_space(self, values: Values, opening: str) -> bool:
        """Whether the space before a value belongs to its first token, in a reply to `opening`."""

    def width(self, characters: int) -> int:
        """How many chains to run at once, if each has this much text of its own."""

    def read(self, queries: Sequence[Query]) -> list[Reading]:
        """One reading per query. No reading depends on the other queries, rounding aside."""

    def count(self, text: str) -> int:
        """How many tokens the beginning of a prompt has."""

    def describe(self) -> Json:
        """What actually ran, for the lineage. It holds no secret."""


def opening(model: Model, messages: Sequence[Message], chat: bool = True) -> str:
    """The text that a reply follows: the chat template's, or else plain paragraphs."""
    if chat and (text := model.chat(messages)) is not None:
        return text
    return paragraphs(messages)


def paragraphs(messages: Sequence[Message]) -> str:
    return "".join(m["content"] + ("\n" if m["role"] == "user" else "\n\n") for m in messages)
