"""Text to tokens. Of a text that grows, only the last line is tokenized again.

That is exact where no token spans a line break and a letter or digit behind it, which the
vocabulary shows. A part is tokenized between two anchors, since a tokenizer treats a text's ends
differently; if the anchors do not come out as they went in, the whole text is tokenized.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from slipfinder._errors import TooLongError
from slipfinder._files import encodable
from slipfinder._models.engine import Place, Request, Tokens
from slipfinder._models.template import start_tokens

_BEFORE, _AFTER = "a\n", "a"
_SPANS_LINES = re.compile(r"\n[A-Za-z0-9]")
_MOST_HELD = 1 << 21  # tokens of lines, in each of two generations
_LOOK_BACK = 2  # lines, for a beginning that is known


class _Lines(NamedTuple):
    """A text's beginning, up to a line's start."""

    tokens: Tokens
    place: Place


class Encoder:
    def __init__(self, tokenizer: Any, texts: Sequence[str], context: int | None) -> None:
        self.backend, self.context = tokenizer.backend_tokenizer, context
        self._start = start_tokens(tokenizer)
        ((*self._before, self._after),) = self._ids([_BEFORE + _AFTER])
        self.by_lines = texts[self._after] == _AFTER and not any(map(_SPANS_LINES.search, texts))
        self._recent: dict[str, _Lines | None] = {}
        self._older: dict[str, _Lines | None] = {}
        self._held = 0

    def whole(self, texts: Sequence[str]) -> list[Tokens]:
        return [self.checked(tuple(ids)) for ids in self._ids(texts)]

    def growing(self, texts: Sequence[str]) -> list[Request]:
        """The same tokens, each with the place of its earlier lines."""
        if self._held > _MOST_HELD:
            self._recent, self._older, self._held = {}, self._recent, 0
        cuts = [_last_line(text) if self.by_lines else 0 for text in texts]
        lasts = self._ids(
            [_BEFORE + t[cut:] * bool(cut) for t, cut in zip(texts, cuts, strict=True)]
        )
        requests, skip = [], len(self._before)
        for text, cut, last in zip(texts, cuts, lasts, strict=True):
            if cut and last[:skip] == self._before and (lines := self._lines(text[:cut])):
                tokens = self.checked((*lines.tokens, *last[skip:]))
                requests.append(Request(tokens, 1, lines.place))
            else:
                requests.append(Request(*self.whole([text])))
        return requests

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

    def _lines(self, text: str, back: int = _LOOK_BACK) -> _Lines | None:
        if text not in self._recent:
            found = self._recent[text] = self._older.get(text) or self._tokenized(text, back)
            self._held += len(found.tokens if found else text)
        return self._recent[text]

    def _tokenized(self, text: str, back: int) -> _Lines | None:
        cut, skip = _last_line(text), len(self._before)
        if cut and back and (earlier := self._lines(text[:cut], back - 1)):
            ((*ids, after),) = self._ids([_BEFORE + text[cut:] + _AFTER])
            tokens, place = (*earlier.tokens, *ids[skip:]), earlier.place
            is_apart = ids[:skip] == self._before
        else:
            ((*ids, after),) = self._ids([text + _AFTER])
            tokens, place, is_apart = self.checked(tuple(ids)), Place(), True
        if not is_apart or after != self._after:
            return None
        return _Lines(tokens, Place(len(tokens), place.path, place.epoch))

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.backend.encode_batch_fast([*map(encodable, texts)], add_special_tokens=False)
        return [encoding.ids for encoding in encoded]


def _last_line(text: str) -> int:
    """Where the last line starts that starts with a letter or digit; 0 for the first."""
    end = text.rfind("\n")
    while end >= 0 and not _SPANS_LINES.match(text, end):
        end = text.rfind("\n", 0, end)
    return end + 1
