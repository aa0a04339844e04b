"""Join the pieces of streamed responses. Several streams can be interleaved."""

from collections import deque
from typing import Generic, TypeVar

from slipfinder._formats.conversation import Conversation, Message, Piece

T = TypeVar("T")


class Streams(Generic[T]):
    """Each piece comes with a `tag`.

    A whole response is given back as the tag of its first piece.
    """

    def __init__(self) -> None:
        self._open: dict[tuple[str, int], tuple[Conversation, T]] = {}
        self._ended = deque[tuple[str, int]](maxlen=64)

    def add(self, chat: Conversation, tag: T) -> T | None:
        """Take in a piece. Give the response's tag, once this piece ends it."""
        if not (piece := chat.piece):
            return tag
        key, reply = (piece.stream or chat.id, chat.sample), chat.messages[-1]
        if key in self._open and self._open[key][0].how_to_ask == chat.how_to_ask:
            begun, tag = self._open.pop(key)
            _extend(begun, chat)
            chat = begun
        elif piece.closes and (deltas := self._open.pop((piece.closes, 0), None)):
            if not reply.tokens:
                streamed = deltas[0].messages[-1]
                reply.tokens, reply.has_gap = streamed.tokens, streamed.has_gap
        elif self._is_a_note(chat, piece, key):
            return None
        if reply.ended:
            self._ended.append(key)
            return tag
        self._open[key] = chat, tag
        return None

    def _is_a_note(self, chat: Conversation, piece: Piece, key: tuple[str, int]) -> bool:
        """Whether a piece outside any open stream is only a role, a count or a filter's note."""
        reply, names_a_stream = chat.messages[-1], bool(piece.stream and chat.id)
        is_idle = key in self._ended or not reply.ended
        return piece.is_chunk and _is_empty(reply) and is_idle and not names_a_stream

    def lose_a_piece(self) -> None:
        """A record could not be read, and any open stream may have owned it."""
        for chat, _ in self._open.values():
            chat.messages[-1].has_gap = True

    def close(self) -> list[T]:
        unfinished, self._open = list(self._open.values()), {}
        for chat, _ in unfinished:
            if chat.piece and chat.piece.never_ends:
                chat.messages[-1].ended = "stop"
        return [tag for _, tag in unfinished]


def _is_empty(reply: Message) -> bool:
    has_parts = any(part.text or part.kind == "call" for part in reply.parts)
    return not (has_parts or reply.tokens or reply.thinking_tokens or reply.refusal)


def _extend(chat: Conversation, later: Conversation) -> None:
    reply, more = chat.messages[-1], later.messages[-1]
    if later.piece and later.piece.repeats and more.spelled().startswith(reply.spelled()):
        reply.parts = []
        if more.tokens[: len(reply.tokens)] == reply.tokens:
            reply.tokens = []
    reply.parts += more.parts
    reply.tokens += more.tokens
    reply.thinking_tokens += more.thinking_tokens
    reply.hides_thinking |= more.hides_thinking
    reply.ended, reply.refusal = more.ended, reply.refusal + more.refusal
    chat.label, chat.problem = later.label or chat.label, later.problem or chat.problem
    chat.group = later.group or chat.group
