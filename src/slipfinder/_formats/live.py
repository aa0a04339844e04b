"""A stream's chunks as tokens, while it is still going."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Conversation, Message, Piece
from slipfinder._formats.files.documents import guarded
from slipfinder._formats.files.objects import plain
from slipfinder._formats.general import streamed_pieces
from slipfinder._formats.logprobs import ALL_ZERO, without_placeholders
from slipfinder._formats.replies import unfinished
from slipfinder._trace.tokens import Logged, exactly, place, unscored
from slipfinder._trace.trace import Token

_MOST_BEHIND = 200  # characters by which a server's text may run ahead of its tokens
_TOO_SURE = 8  # tokens in a row, from the start


class LiveReply:
    def __init__(self, choice: int) -> None:
        self.choice, self.chunks, self.reply = choice, 0, Message("agent", [], ended=None)
        self.id = self.model = self.how_to_ask = ""
        self.unscored = self.scored = 0  # characters
        self._text, self._logged = "", list[Logged]()  # not yet laid over each other
        self._characters = self._tokens = self._certain = 0
        self._so_far = ""  # of a stream whose pieces may repeat it
        self._last: Token | None = None
        self.is_thinking = False

    def add(self, chunk: Any) -> Iterator[Token]:
        for chat in self._pieces(chunk):
            more, piece = chat.messages[-1], chat.piece or Piece()
            self.id, self.model = chat.id or self.id, chat.model or self.model
            self.how_to_ask, self.reply.ended = chat.how_to_ask, more.ended or self.reply.ended
            if more.refusal:
                raise SlipfinderError(f"the model refused: {more.refusal[:200]}")
            thinking, text = more.spelled("thinking"), more.spelled()
            tokens = [*more.thinking_tokens, *more.tokens]
            if piece.repeats or piece.closes:
                text, tokens = self._unseen(text, tokens, is_whole=bool(piece.closes))
            if text and self.is_thinking:
                yield from (*self.flush(), Token("</think>", 1.0))
            self.is_thinking = bool(thinking or self.is_thinking) and not text
            self._characters += len(text)
            self._tokens += len(tokens)
            self._certain += sum(entry.token.probability == 1 for entry in tokens)
            if piece.repeats:
                self._so_far += text
            self._text += thinking + text
            self._logged += without_placeholders(tokens, self._last)
            self._last = tokens[-1].token if tokens else self._last
            if laid := exactly(self._logged, self._text):
                yield from self._counted(laid)
            elif len(self._text) > _MOST_BEHIND:
                yield from self.flush()

    def flush(self) -> list[Token]:
        """Text that no token spells has no probability."""
        tokens = unscored(self._text)
        with suppress(SlipfinderError):
            if self._logged and self._text.strip():
                space = self._text[len(self._text.rstrip()) :]
                tokens = [*place(self._logged, self._text).all_tokens, Token(space, None)]
        return self._counted(tokens)

    def doubts(self, has_ended: bool, has_checks: bool) -> Iterator[str]:
        if self.unscored and (self.scored or not has_checks):
            yield "Some of it has no logprobs, so that work was not looked at."
        if self._certain + 1 >= self._tokens >= _TOO_SURE:
            yield ALL_ZERO
        if has_ended:
            yield from unfinished(self.reply)

    def _pieces(self, chunk: Any) -> list[Conversation]:
        self.chunks += 1
        place, record = f"chunk {self.chunks}", plain(chunk)
        pieces = guarded(place, streamed_pieces, record)
        if isinstance(pieces, SlipfinderError):
            raise pieces
        if pieces is None:
            raise SlipfinderError(f"{place}: not a piece of a model's stream: {chunk!r:.80}")
        return [piece for piece in pieces if piece.sample == self.choice]

    def _unseen(self, text: str, tokens: list[Logged], is_whole: bool) -> tuple[str, list[Logged]]:
        """The new text and tokens of a piece that may hold all that came before it."""
        if not (is_whole or text.startswith(self._so_far)):
            return text, tokens
        is_cumulative = is_whole or len(tokens) > self._tokens
        return text[self._characters :], tokens[self._tokens :] if is_cumulative else tokens

    def _counted(self, tokens: list[Token]) -> list[Token]:
        self._text, self._logged = "", []
        for token in tokens:
            if token.probability is not None:
                self.scored += len(token.text)
            elif any(map(str.isalnum, token.text)):
                self.unscored += len(token.text)
        return tokens
