"""Which tokens continue a value, for any tokenizer."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._values import Partial, Values, following


class Vocabulary:
    def __init__(self, tokenizer: Any, size: int) -> None:
        # Decoded behind an anchor, since some tokenizers drop a text's first space.
        anchor = tokenizer.encode("a", add_special_tokens=False)
        skip = len(tokenizer.decode(anchor))
        pairs = [[*anchor, token] for token in range(min(size, len(tokenizer)))]
        decoded = tokenizer.backend_tokenizer.decode_batch(pairs, skip_special_tokens=False)
        self.texts: list[str] = [text[skip:] for text in decoded] + [""] * (size - len(pairs))
        # Where two tokens spell the same text, the later one is not a byte fallback.
        self._ids = {text: token for token, text in enumerate(self.texts)}
        self._sorted = sorted(self._ids)
        self._allowed: dict[Partial, list[int]] = {}

    def joins_space(self, values: Values) -> bool:
        return any(self._begins(" " + first) for first in following(values, ""))

    def allowed(self, partial: Partial) -> list[int]:
        """The tokens that keep `partial` on the way to a value."""
        if partial not in self._allowed:
            pieces = list(self._pieces(partial, ""))
            if partial.needs_space and all(
                " " + c in pieces for c in following(partial.values, "")
            ):
                pieces = [piece for piece in pieces if piece != " "]  # no value starts that way
            if not pieces:
                raise SlipfinderError(
                    f"the tokenizer has no whole token for any of {partial.nexts()!r}; "
                    "give the task values in characters that it knows"
                )
            self._allowed[partial] = [self._ids[piece] for piece in pieces]
        return self._allowed[partial]

    def _pieces(self, partial: Partial, prefix: str) -> Iterator[str]:
        for character in partial.nexts():
            piece = prefix + character
            if self._begins(piece) and (after := partial.after(character)):
                if piece in self._ids:
                    yield piece
                yield from self._pieces(after, piece)

    def _begins(self, text: str) -> bool:
        at = bisect_left(self._sorted, text)
        return at < len(self._sorted) and self._sorted[at].startswith(text)
