"""What a program costs: the tokens that are new to each model, with every prefix shared.

It is counted from the requests, not from an engine's cache, so batching and sharding do not matter.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Ask, Program, T, model_of
from slipfinder._decoding.writers import ChainWriter
from slipfinder._models.base import Model, Passage, Prompt
from slipfinder._prefix import shared_length
from slipfinder._trace import Steps

Seen = dict[tuple[Model, str], int]  # how many tokens each text has


def preambles(decoders: Iterable[Decoder], worked: Iterable[str] = ()) -> Seen:
    """Text that all chains begin with. It is computed once for a run, so it is charged to none.

    `worked` are plain texts that the first model is asked to go on from.
    """
    seen = {}
    for decoder in (decoders := list(decoders)):
        one, other = (decoder.model.render(decoder.prompt(question)) for question in "ab")
        if length := shared_length(one, other):
            seen[decoder.model, one[:length]] = decoder.model.count(decoder.prompt(""), length)
    model = decoders[0].model
    return seen | {(model, text): model.count(Prompt.plain(text)) for text in worked}


class Meter:
    def __init__(self, seen: Seen | None = None) -> None:
        self.seen = dict(seen or {})
        self.tokens = Counter[Model]()
        self.written = 0  # of all those, the tokens of free text that a model chose

    def watch(self, program: Program[T]) -> Program[T]:
        try:
            asks = next(program)
            while True:
                answers = list((yield asks))
                for asked, answer in zip(asks, answers, strict=True):
                    self._charge(asked, answer)
                asks = program.send(answers)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a part of the program that is metered apart."""
        before = self.tokens.copy(), self.seen.copy(), self.written
        yield
        self.tokens, self.seen, self.written = before

    def by_role(self, decoders: Mapping[str, Decoder | None]) -> dict[str, int]:
        return {role: self.tokens[each.model] for role, each in decoders.items() if each}

    def replay(self, writer: ChainWriter, steps: Steps) -> None:
        """Charge for a stored first pass, without running it."""
        program = self.watch(writer.write())
        with suppress(StopIteration):
            next(program)
            for choice in (choice for step in steps for choice in step.choices):
                program.send([choice.options.distribution])

    def _charge(self, asked: Ask, answer: Any) -> None:
        model = model_of(asked[0])
        text, tokens = model.render(asked[1].prompt), answer.context_tokens
        if isinstance(answer, Passage):
            self.written += answer.written
            tokens -= len(answer.tokens)  # which leaves the prompt, for other samples to share
            self.tokens[model] += len(answer.tokens)
        shared = (n for (by, old), n in self.seen.items() if by is model and text.startswith(old))
        self.tokens[model] += max(0, tokens - max(shared, default=0))
        self.seen[model, text] = tokens
