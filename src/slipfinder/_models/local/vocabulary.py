"""Which tokens continue a value, for any tokenizer."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipfinder._errors import SlipfinderError
from slipfinder._trace.values import Partial, Values, following

Allowed = tuple[NDArray[np.int64], tuple[str, ...]]  # tokens, and their texts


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
        self._array = np.array(self.texts, dtype=object)
        self._allowed: dict[Partial | str, Allowed] = {}
        self._goes_on = cache(self._is_extended)

    def joins_space(self, values: Values) -> bool:
        spaced = (" " + first for first in following(values, ""))
        return any(text in self._ids or self._goes_on(text) for text in spaced)

    def spelled(self, ids: NDArray[np.int64]) -> Any:
        """The texts of these tokens, as nested lists."""
        return self._array[ids].tolist()

    def allowed(self, partial: Partial) -> Allowed:
        """The tokens that keep `partial` on the way to a value."""
        nexts = partial.nexts()
        # With a token for each character, all that matters is which can come next.
        key = partial if partial.needs_space or any(map(self._goes_on, nexts)) else nexts
        if key not in self._allowed:
            pieces = list(self._pieces(partial, ""))
            if partial.needs_space and all(
                " " + c in pieces for c in following(partial.values, "")
            ):
                pieces = [piece for piece in pieces if piece != " "]  # no value starts that way
            if not pieces:
                raise SlipfinderError(
                    f"the tokenizer has no whole token for any of {nexts!r}; "
                    "give the task values in characters that it knows"
                )
            self._allowed[key] = np.array([self._ids[piece] for piece in pieces]), tuple(pieces)
        return self._allowed[key]

    def _pieces(self, partial: Partial, prefix: str) -> Iterator[str]:
        for character in partial.nexts():
            if (piece := prefix + character) in self._ids:
                yield piece
            if self._goes_on(piece) and (after := partial.after(character)):
                yield from self._pieces(after, piece)

    def _is_extended(self, text: str) -> bool:
        """Whether a longer token starts with it."""
        at = bisect_right(self._sorted, text)
        return at < len(self._sorted) and self._sorted[at].startswith(text)
