"""Text to tokens. Of a text that grows, only what is new is tokenized.

A text is cut before a space. That is exact where no token spans such a place, which the vocabulary
shows. A part is tokenized between two anchors, since a tokenizer treats a text's ends differently;
if the anchors do not come out as they went in, the whole text is tokenized.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from slipfinder._errors import TooLongError
from slipfinder._files import encodable
from slipfinder._models.local.engine import Place, Request, Tokens
from slipfinder._models.template import start_tokens

_BEFORE, _AFTER = "a", " a"
_CUT = re.compile(r"(?<=[A-Za-z0-9=:]) ")
_MOST_HELD = 1 << 21  # tokens, in each of two generations of beginnings
_LOOK_BACK = 16  # cuts, for a beginning that is known


class _Head(NamedTuple):
    """A text's beginning, up to a cut."""

    tokens: Tokens
    place: Place


class Encoder:
    def __init__(self, tokenizer: Any, texts: Sequence[str], context: int | None) -> None:
        self.backend, self.context = tokenizer.backend_tokenizer, context
        self._start = start_tokens(tokenizer)
        self._before, both = self._ids([_BEFORE, _BEFORE + _AFTER])
        self._after = both[len(self._before) :]
        spells_after = "".join(texts[token] for token in self._after) == _AFTER
        self.can_cut = spells_after and not any(map(_CUT.search, texts))
        self._tail = lru_cache(1 << 14)(self._part)
        self._recent: dict[str, _Head | None] = {}
        self._older: dict[str, _Head | None] = {}
        self._held = 0

    def whole(self, texts: Sequence[str]) -> list[Tokens]:
        return list(map(self.checked, self._ids(texts)))

    def growing(self, texts: Sequence[str]) -> list[Request]:
        """The same tokens, each with the place of its beginning."""
        if not self.can_cut:
            return list(map(Request, self.whole(texts)))
        if self._held > _MOST_HELD:
            self._recent, self._older, self._held = {}, self._recent, 0
        return list(map(self._request, texts))

    def checked(self, tokens: Tokens) -> Tokens:
        """The tokens behind the start token, if they fit the model's context."""
        if tokens[: len(self._start)] != self._start:
            tokens = self._start + tokens
        if self.context is not None and len(tokens) > self.context:
            raise TooLongError(
                f"the text has {len(tokens)} tokens, past the model's context of {self.context}; "
                "shorten it, or use a model with a longer context"
            )
        return tokens

    def _request(self, text: str) -> Request:
        cut = next(_cuts(text), 0)
        if cut and (head := self._head(text[:cut])) and (tail := self._tail(text[cut:])):
            return Request(self.checked(head.tokens + tail), 1, head.place)
        return Request(self.whole([text])[0])

    def _head(self, text: str) -> _Head | None:
        if text not in self._recent:
            found = self._recent[text] = self._older.get(text) or self._new_head(text)
            self._held += len(found.tokens if found else text)
        return self._recent[text]

    def _new_head(self, text: str) -> _Head | None:
        for cut in islice(_cuts(text), _LOOK_BACK):
            known = self._recent.get(text[:cut]) or self._older.get(text[:cut])
            if known and (added := self._part(text[cut:] + _AFTER)):
                tokens, place = known.tokens + added, known.place
                break
        else:
            tokens, place = self._ids([text + _AFTER])[0], Place()
        length = len(tokens) - len(self._after)
        if tokens[length:] != self._after:
            return None
        tokens = self.checked(tokens[:length])
        return _Head(tokens, Place(len(tokens), place.path, place.epoch))

    def _part(self, text: str) -> Tokens | None:
        """The tokens of a text that follows a cut."""
        (ids,), skip = self._ids([_BEFORE + text]), len(self._before)
        return ids[skip:] if ids[:skip] == self._before else None

    def _ids(self, texts: Sequence[str]) -> list[Tokens]:
        encoded = self.backend.encode_batch_fast([*map(encodable, texts)], add_special_tokens=False)
        return [tuple(encoding.ids) for encoding in encoded]


def _cuts(text: str) -> Iterator[int]:
    """The places where a text can be cut, from its end backwards."""
    at = len(text)
    while (at := text.rfind(" ", 0, at)) > 0:
        if _CUT.match(text, at):
            yield at
