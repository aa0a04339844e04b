"""The request that has a model answer a question, or go on with its answer."""

import zlib

from slipfinder._config.params import Writing
from slipfinder._models.base import Generate, Prompt
from slipfinder._tasks.questions import Asking


def seed_of(*purpose: object) -> int:
    """By the question and the purpose alone, so that sharding changes nothing."""
    return zlib.crc32("/".join(map(str, purpose)).encode()) >> 2  # servers want an int32


def first_request(asking: Asking, name: str, question: str, writing: Writing) -> Generate:
    prompt = Prompt(asking.messages(question), chat=asking.chat, thinking=writing.thinking)
    # Without a chat template nothing ends a turn, and the model would write the next question.
    ends = not asking.chat and asking.examples and all("\n\n" not in a for _, a in asking.examples)
    seed = seed_of(writing.seed, name) if writing.temperature else 0
    return Generate(
        prompt, writing.max_tokens, writing.temperature, seed, ("\n\n",) if ends else ()
    )
