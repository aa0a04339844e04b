"""Join the pieces of streamed replies. Several streams can be interleaved."""

from collections import deque

from slipfinder._readers.providers import DELTAS
from slipfinder._readers.reply import Reply

Begun = tuple[str, Reply]  # a reply, and the place of its first piece


class Streams:
    def __init__(self) -> None:
        self._open: dict[tuple[str, int], Begun] = {}
        self._ended = deque[tuple[str, int]](maxlen=64)

    def add(self, where: str, piece: Reply) -> Begun | None:
        """The whole reply, once this piece ends it."""
        key, reply = (piece.id, piece.choice), piece
        if key in self._open and self._open[key][1].how_to_ask == piece.how_to_ask:
            where, reply = self._open.pop(key)
            reply.extend(piece)
        elif piece.closes_deltas and (deltas := self._open.pop((DELTAS, 0), None)):
            reply.tokens = reply.tokens or deltas[1].tokens
            reply.has_gap = deltas[1].has_gap and reply.tokens is deltas[1].tokens
        elif self._is_aside(piece):
            return None
        if reply.ended:
            self._ended.append(key)
            return where, reply
        self._open[key] = where, reply
        return None

    def _is_aside(self, piece: Reply) -> bool:
        """A role, a count of tokens or a filter's note, outside any open stream."""
        is_late = (piece.id, piece.choice) in self._ended
        return (
            piece.is_piece and piece.is_empty and not piece.added and (is_late or not piece.ended)
        )

    def lose_a_piece(self) -> None:
        """A record could not be read, and any open stream may have owned it."""
        for _, reply in self._open.values():
            reply.has_gap = True

    def close(self) -> list[Begun]:
        unfinished, self._open = list(self._open.values()), {}
        return unfinished
