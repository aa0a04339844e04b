"""What a policy costs: the tokens that are new to each model, with every prefix shared.

It is counted from the queries, not from an engine's cache, so batching and sharding do not matter.
"""

from contextlib import suppress

from slipfinder._decoding.chain import Chain
from slipfinder._decoding.decoder import Decoder
from slipfinder._decoding.driver import Program, T
from slipfinder._models.base import Model
from slipfinder._prefix import shared_length
from slipfinder._repair.ways import Case
from slipfinder._tasks.reverse import ReverseCheck

Seen = dict[tuple[Model, str], int]  # how many tokens each text has


def preambles(decoder: Decoder, stronger: Decoder | None, reverse: ReverseCheck | None) -> Seen:
    """Text that all chains begin with. It is computed once for a run, so it is charged to none."""
    texts = [(each.model, _before_question(each)) for each in (decoder, stronger) if each]
    if reverse:
        texts.append((decoder.model, reverse.worked))
    return {(model, text): model.count(text) for model, text in texts if text}


def _before_question(decoder: Decoder) -> str:
    prompt = decoder.prompt("a")
    return prompt[: shared_length(prompt, decoder.prompt("b"))]


class Meter:
    def __init__(self, seen: Seen) -> None:
        self.seen = dict(seen)
        self.tokens: dict[Model, int] = {}

    def watch(self, program: Program[T]) -> Program[T]:
        try:
            model, query = next(program)
            while True:
                reading = yield model, query
                self._charge(model, query.text, reading.context_tokens)
                model, query = program.send(reading)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]

    def replay(self, case: Case, chain: Chain) -> None:
        """Charge for a stored first pass, without running it."""
        program = self.watch(case.decoder.chain(case.problem))
        with suppress(StopIteration):
            next(program)
            for choice in (choice for step in chain for choice in step.choices):
                program.send(choice.options.reading)

    def by_role(self, case: Case) -> dict[str, int]:
        decoders = {"model": case.decoder, "stronger": case.stronger}
        return {role: self.tokens.get(d.model, 0) for role, d in decoders.items() if d}

    def _charge(self, model: Model, text: str, tokens: int) -> None:
        shared = (
            n for (by, known), n in self.seen.items() if by is model and text.startswith(known)
        )
        self.tokens[model] = self.tokens.get(model, 0) + max(0, tokens - max(shared, default=0))
        self.seen[model, text] = tokens
