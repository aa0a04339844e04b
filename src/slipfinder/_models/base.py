"""What is asked of a model, wherever it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from slipfinder._errors import SlipfinderError, UnfitModelError
from slipfinder._files import Json
from slipfinder._trace.trace import Token
from slipfinder._trace.values import Distribution, Partial, Values

# Tokens for a reply whose length is not known. A hosted model's thinking counts against them.
LOCAL_ROOM, SERVED_ROOM = 512, 16_384

NO_SWITCH = (
    "The model's chat template has no switch for thinking, so 'thinking: true' does nothing."
)

Messages = tuple[tuple[str, str], ...]  # role, content


class Prompt(NamedTuple):
    messages: Messages
    prefill: str = ""  # the start of the reply
    chat: bool = True  # use the model's chat template, if it has one
    thinking: bool = False

    @classmethod
    def asking(cls, question: str, prefill: str = "") -> "Prompt":
        return cls((("user", question),), prefill)

    @classmethod
    def plain(cls, text: str) -> "Prompt":
        return cls((), text, chat=False)

    def then(self, text: str) -> "Prompt":
        return Prompt(self.messages, self.prefill + text, self.chat, self.thinking)

    def paragraphs(self) -> str:
        """The prompt as a model without a chat template gets it."""
        turns = (text + ("\n" if role == "user" else "\n\n") for role, text in self.messages)
        return "".join(turns) + self.prefill

    def transcript(self) -> str:
        """The prompt as text, as far as that is known without the model's chat template."""
        if not self.chat:
            return self.paragraphs()
        turns = (*self.messages, ("assistant", self.prefill))
        return "\n".join(f"[{role}]\n{text}" for role, text in turns)


class NextToken(NamedTuple):
    """What comes next, among the tokens that continue `partial`?"""

    prompt: Prompt
    partial: Partial


class Generate(NamedTuple):
    prompt: Prompt
    limit: int  # tokens
    temperature: float = 0.0  # greedy
    seed: int = 0
    stop: tuple[str, ...] = ()
    logprobs: bool = True  # a server may refuse them
    schema: str = ""  # of JSON, which a server that can holds the reply to
    top_p: float = 1.0
    is_usable: Callable[[str], object] | None = None  # a reply that is not is never cached


class Score(NamedTuple):
    prompt: Prompt
    text: str


# A server that cannot score answers this one with its reason, and does not fail.
SCORING_TRIAL = Score(Prompt.asking("Count to three."), "1, 2, 3.")


class Inspect(NamedTuple):
    """The hidden states at a text's last tokens."""

    prompt: Prompt
    depths: tuple[float, ...]  # of the layers, from 0 to 1
    tokens: int


class Rate(NamedTuple):
    """What a reward model's two classes say at a text's last token."""

    prompt: Prompt
    parts: tuple[str, ...] = ()  # of the prompt's text, if they are to be tokenized apart


class Numbers(NamedTuple):
    values: NDArray[np.float32]
    context_tokens: int


class Passage(NamedTuple):
    """Text that follows a prompt, whether the model wrote it or was given it."""

    text: str
    tokens: tuple[Token, ...]
    context_tokens: int  # with the prompt's
    written: int = 0  # tokens that the model chose
    finished: bool = True  # and not cut off by the limit
    refusal: str = ""  # why there is nothing, where that is worth storing


class Model(Protocol):
    """Each batch gets its answers in order. None depends on the others, rounding aside.

    A RefusedError may stand in an answer's place.
    """

    room_to_think: int = LOCAL_ROOM

    @property
    def overflows(self) -> int:
        """How many batches so far did not fit its cache."""
        return 0

    def as_they_end(self, requests: Sequence[Any]) -> Iterator[tuple[int, Passage]]:
        """Write or score each passage, and give it with its index as soon as it is there."""
        answer = self.generate if isinstance(requests[0], Generate) else self.score
        return enumerate(answer(requests))

    def can_continue(self, prompt: Prompt) -> bool:
        """Whether it goes on from a prompt's prefill, which hosted models do not."""
        return True

    def generate(self, requests: Sequence[Generate]) -> Iterable[Passage]: ...

    def score(self, requests: Sequence[Score]) -> Iterable[Passage]:
        raise UnfitModelError("this model cannot score a text")

    def next_token(self, requests: Sequence[NextToken]) -> Iterable[Distribution]:
        raise UnfitModelError("this model gives no distribution of its next token")

    def inspect(self, requests: Sequence[Inspect]) -> Iterable[Numbers]:
        raise SlipfinderError("a probe reads hidden states, so it needs a local model")

    def rate(self, requests: Sequence[Rate]) -> Iterable[Numbers]:
        raise SlipfinderError("a reward model with a head of its own has to be a local model")

    def render(self, prompt: Prompt) -> str:
        """The prompt as one text."""
        return prompt.transcript()

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        """The tokens in so much of the rendered prompt. With no tokenizer, at most its bytes."""
        return len(self.render(prompt)[:characters].encode(errors="replace"))

    def fits(self, prompt: Prompt) -> bool:
        """Whether the prompt may fit. False only if it is known to be past the model's context."""
        return True

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        """Whether the space before a value belongs to its first token, after such a prompt."""
        return False

    def width(self, characters: int) -> int:
        """How many programs to run at once, if each has this much text of its own."""
        return 64

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        """Be as if just loaded, so that no shard depends on the one before it."""
        return

    def describe(self) -> Json:
        """What actually ran, for the lineage. It holds no secret."""
        return {"model": ""}


def shared_length(*sequences: Any) -> int:
    return len(commonprefix(sequences))  # noqa: RUF071 - these are no paths


def own_characters(questions: list[str], answers: list[str]) -> int:
    """About how much text the longest of some traces has, beyond what all of them begin with."""
    own = max(map(len, questions), default=0) - shared_length(*questions)
    return own + max(map(len, answers), default=1)
