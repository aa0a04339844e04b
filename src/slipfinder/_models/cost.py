"""What a program costs: the tokens that are new to each model, with every prefix shared.

It is counted from the requests, not from an engine's cache, so batching and sharding do not matter.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slipfinder._errors import RefusedError
from slipfinder._models.base import Model, Passage
from slipfinder._models.driver import Ask, Program, T, model_of

Seen = dict[tuple[Model, str], int]  # how many tokens each text has


class Cost:
    def __init__(self, seen: Seen | None = None) -> None:
        self.seen = dict(seen or {})
        self.tokens = Counter[Model]()
        self.written = 0  # of all those, the tokens of free text that a model chose
        self.read = 0  # the prompts of that text in full, as a hosted model bills them

    def watch(self, program: Program[T]) -> Program[T]:
        try:
            asks = next(program)
            while True:
                answers = list((yield asks))
                for asked, answer in zip(asks, answers, strict=True):
                    if not isinstance(answer, RefusedError):
                        self._charge(asked, answer)
                asks = program.send(answers)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Charge nothing meanwhile, for a part of the program whose reading is counted apart."""
        before = self.tokens.copy(), self.seen.copy()
        yield
        self.tokens, self.seen = before

    def _charge(self, asked: Ask, answer: Any) -> None:
        model = model_of(asked[0])
        text, tokens = model.render(asked[1].prompt), answer.context_tokens
        if isinstance(answer, Passage):
            self.written += answer.written
            self.read += max(tokens - answer.written, 0)
            tokens -= len(answer.tokens)  # which leaves the prompt, for other samples to share
            self.tokens[model] += len(answer.tokens)
        shared = (n for (by, old), n in self.seen.items() if by is model and text.startswith(old))
        self.tokens[model] += max(0, tokens - max(shared, default=0))
        self.seen[model, text] = tokens
