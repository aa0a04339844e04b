"""Lay tokens over the text that they spell, by bytes, however a server wrote them down."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._trace.trace import Token

ONLY_IDS = (
    "its tokens are ids, which cannot be laid over the text; log their texts (turn off vLLM's "
    "return_tokens_as_token_ids, or turn on SGLang's return_text_in_logprobs)"
)
_LOST = "\ufffd".encode()
_WIDE = re.compile(rb"[\x80-\xff]*")  # the bytes of characters outside ASCII
_RUNS = re.compile(rb"[\x00-\x7f]+|[\x80-\xff]+")
Span = tuple[int, int]
_ESCAPED = re.compile(r"(?:bytes:)?([ -\[\]-~]*(?:\\x[0-9a-fA-F]{2})+)|<0x([0-9A-F]{2})>")
# Byte-level BPE shows each byte as a printable character: a space as Ġ, a newline as Ċ.
_SHOWN = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {chr(byte): byte for byte in _SHOWN} | {
    chr(256 + index): byte for index, byte in enumerate(sorted(set(range(256)) - set(_SHOWN)))
}


class Logged(NamedTuple):
    """A token as a log has it."""

    token: Token
    data: bytes | None = None  # its bytes, where the log gives them


class Placed(NamedTuple):
    text: str
    start: int  # of the first token in the text; what precedes it has no logprobs
    tokens: list[Token]  # whose texts, joined, are the text from `start` on, or some of it
    answer: int = 0  # where the content begins, behind any thinking that it does not hold

    @property
    def rest(self) -> str:
        """The text after the last token."""
        return self.text[self.start + sum(len(token.text) for token in self.tokens) :]

    @property
    def all_tokens(self) -> list[Token]:
        """Text without logprobs is a token of no probability."""
        return [*unscored(self.text[: self.start]), *self.tokens, *unscored(self.rest)]


def unscored(text: str) -> list[Token]:
    """The text as one token without a probability, or as none if it is empty."""
    return [Token(text, None)] if text else []


def tokens_by_step(placed: Placed, spans: list[Span]) -> list[list[Token]]:
    """Each step's tokens, cut to its text."""
    steps: list[list[Token]] = [[] for _ in spans]
    index = at = 0
    for token in placed.all_tokens:
        end = at + len(token.text)
        # An empty token is the rest of a split character, so it goes with the one before.
        place = at if token.text else at - 1
        while index < len(spans) and spans[index][1] <= place:
            index += 1
        for step in range(index, len(spans)):
            start, stop = spans[step]
            if start >= end:
                break
            inside = start <= at and end <= stop
            cut = token.text[max(start - at, 0) : stop - at]
            steps[step].append(token if inside else token._replace(text=cut))
        at = end
    return steps


def tokens_of(
    pattern: re.Pattern[str], tokens: Sequence[Token], start: int = 0
) -> Iterator[tuple[str, Sequence[Token]]]:
    """Each match in the tokens' text, with the tokens that spell it. No token is given twice."""
    ends, taken = list(accumulate(len(token.text) for token in tokens)), 0
    for found in pattern.finditer("".join(token.text for token in tokens), start):
        first = max(taken, bisect_right(ends, found.start()))
        # On to the last token of its last character, which can be split over several.
        taken = bisect_right(ends, ends[bisect_left(ends, found.end())])
        yield found[0], tokens[first:taken]


def spelled(text: str, byte_level: bool = False) -> bytes:
    """The bytes behind a token's name."""
    if byte_level and all(character in _BYTE_OF for character in text):
        return bytes(_BYTE_OF[character] for character in text)
    if found := _ESCAPED.fullmatch(text):
        return (found[1] or rf"\x{found[2]}").encode().decode("unicode_escape").encode("latin-1")
    return text.replace("▁", " ").encode(errors="replace")


def place(logged: Sequence[Logged], content: str) -> Placed:
    pieces, target = _pieces(logged, content), content.encode(errors="replace")
    joined, core = b"".join(pieces), target.strip()
    tokens = [entry.token for entry in logged]
    if (at := joined.rfind(core)) >= 0:  # the tokens may hold more: thinking, or an end mark
        placed = _cut(joined[: at + len(core)], 0, list(accumulate(map(len, pieces))), tokens)
        return placed._replace(answer=len(joined[:at].decode(errors="replace")))
    if joined.strip() and _LOST not in joined and (at := target.rfind(joined)) >= 0:  # a prefill
        return _cut(target, at, [at + end for end in accumulate(map(len, pieces))], tokens)
    # Some bytes are lost. Going backwards suits both a prefill and thinking, which come first.
    if not (ends := _walk([piece[::-1] for piece in reversed(pieces)], target[::-1])):
        if any(token.text.startswith("token_id:") for token in tokens):
            raise SlipfinderError(ONLY_IDS)
        raise SlipfinderError(
            "its logprobs are for another text than its content, or skip part of it"
        )
    starts = [len(target) - end for end in reversed(ends)]
    return _cut(target, starts[0], [*starts[1:], len(target)], tokens)


def exactly(logged: Sequence[Logged], content: str) -> list[Token] | None:
    """The tokens, if they end in just this text."""
    pieces, target = _pieces(logged, content), content.encode(errors="replace")
    if not target or not (joined := b"".join(pieces)).endswith(target):
        return None
    ends = list(accumulate(map(len, pieces)))
    return _cut(joined, 0, ends, [entry.token for entry in logged]).tokens


def _pieces(logged: Sequence[Logged], content: str) -> list[bytes]:
    pieces = [entry.data or entry.token.text.encode(errors="replace") for entry in logged]
    if content.strip().encode(errors="replace") in b"".join(pieces):
        return pieces
    names = "".join(entry.token.text for entry in logged)
    byte_level = any(mark in names and mark not in content for mark in "ĠĊ")
    for index, (token, data) in enumerate(logged):
        if not data or data == token.text.encode(errors="replace"):
            is_lost = not token.text or token.text.startswith("token_id:")
            pieces[index] = _LOST if is_lost else spelled(token.text, byte_level)
    return pieces


def _walk(pieces: list[bytes], target: bytes) -> list[int] | None:
    """Where each piece ends in the target. None unless they spell its start.

    Servers garble only pieces of characters, such as into U+FFFD or Latin-1. So ASCII has to match
    exactly, and any other piece that does not match stands for some bytes outside ASCII.
    """
    ends: list[int] = []
    at, is_lost = 0, False
    for piece in pieces:
        for part in _RUNS.findall(piece):
            wide = _WIDE.match(target, at)
            reach = wide.end() if wide and is_lost else at
            found = -1 if _LOST[::-1] in part else target.find(part, at, reach + len(part))
            if found >= 0:
                if is_lost and ends and ends[-1] == at:
                    ends[-1] = found
                at, is_lost = found + len(part), False
            elif not part.isascii():
                is_lost = True
            elif at and reach < len(target):  # and so neither an end mark nor thinking
                return None
        ends.append(at)
    if is_lost and (wide := _WIDE.match(target, at)):
        ends[-1] = wide.end()
    return ends if ends and ends[-1] else None


def _cut(data: bytes, start: int, ends: list[int], tokens: list[Token]) -> Placed:
    """A character split over tokens goes to the first; the others keep an empty text."""
    text, edges = data.decode(errors="replace"), [min(edge, len(data)) for edge in (start, *ends)]
    if not text.isascii():
        for index, edge in enumerate(edges):
            while edge < min(len(data), edges[index] + 3) and data[edge] & 0xC0 == 0x80:
                edge += 1
            edges[index] = edge
    texts = [data[left:right].decode(errors="replace") for left, right in pairwise(edges)]
    head, tail = (part.decode(errors="replace") for part in (data[: edges[0]], data[edges[-1] :]))
    cut = [
        Token(piece, *token[1:])
        for piece, token, begins in zip(texts, tokens, (start, *ends), strict=False)
        if begins < len(data)
    ]
    return Placed(head + "".join(texts) + tail, len(head), cut)
