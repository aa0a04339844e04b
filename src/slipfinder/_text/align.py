"""Lay tokens over the text that they spell, by bytes, however a server wrote them down."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._trace import Token

ONLY_IDS = (
    "its tokens are ids, which cannot be laid over the text; log their texts (turn off vLLM's "
    "return_tokens_as_token_ids, or turn on SGLang's return_text_in_logprobs)"
)
_LOST = "\ufffd".encode()
_REACH = 64  # bytes to search for the next token, beyond those that lost tokens could hold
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
    skipped: int = 0  # words in between that no token spells

    @property
    def rest(self) -> str:
        """The text after the last token."""
        return self.text[self.start + sum(len(token.text) for token in self.tokens) :]

    @property
    def all_tokens(self) -> list[Token]:
        """Text without logprobs is a token of no probability."""
        given, rest = (
            [Token(text, None)] * bool(text) for text in (self.text[: self.start], self.rest)
        )
        return [*given, *self.tokens, *rest]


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
    ends, matched, misfits = _search([piece[::-1] for piece in reversed(pieces)], target[::-1])
    if misfits > matched / 20 or matched < max(1, min(len(pieces), len(target) / 8) / 4):
        if any(token.text.startswith("token_id:") for token in tokens):
            raise SlipfinderError(ONLY_IDS)
        raise SlipfinderError(
            "its logprobs are for another text than its content, or skip part of it"
        )
    starts = [len(target) - end for end in reversed(ends)]
    return _cut(target, starts[0], [*starts[1:], len(target)], tokens)._replace(skipped=misfits)


def exactly(logged: Sequence[Logged], content: str) -> list[Token] | None:
    """The tokens, if they end in just this text."""
    pieces, target = _pieces(logged, content), content.encode(errors="replace")
    if not target or not (joined := b"".join(pieces)).endswith(target):
        return None
    ends = list(accumulate(map(len, pieces)))
    return _cut(joined, 0, ends, [entry.token for entry in logged]).tokens


def _pieces(logged: Sequence[Logged], content: str) -> list[bytes]:
    pieces = [entry.data or entry.token.text.encode(errors="replace") for entry in logged]
    if b"".join(pieces) == content.encode(errors="replace"):
        return pieces
    names = "".join(entry.token.text for entry in logged)
    byte_level = any(mark in names and mark not in content for mark in "ĠĊ")
    for index, (token, data) in enumerate(logged):
        if not data or data == token.text.encode(errors="replace"):
            is_number = token.text.startswith("token_id:")
            pieces[index] = _LOST if is_number else spelled(token.text, byte_level)
    return pieces


def _search(pieces: list[bytes], target: bytes) -> tuple[list[int], int, int]:
    """Where each piece ends, how many were found, and how much fitted nowhere.

    Lost pieces share the gap around them.
    """
    ends: list[int] = []
    at = lost = matched = misfits = strays = 0
    for piece in pieces:
        found, legible = -1, piece and _LOST[::-1] not in piece
        if legible:
            least = at + (lost > 0 and target[at : at + 1] >= b"\x80")
            found = target.find(piece, least, at + len(piece) + _REACH + 8 * lost)
        if found < 0:
            lost += bool(piece)
            strays += bool(legible and matched and at < len(target))  # not an end mark or thinking
            ends.append(at)
            continue
        if lost:
            ends[-1] = found
        misfits += strays + (0 if lost else len(target[at:found].split()))
        at, lost, strays, matched = found + len(piece), 0, 0, matched + 1
        ends.append(at)
    while lost and at < len(target) and target[at] >= 0x80:
        at = ends[-1] = at + 1
    return ends, matched, misfits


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
        Token(piece, token.probability, token.alternatives)
        for piece, token, begins in zip(texts, tokens, (start, *ends), strict=False)
        if begins < len(data)
    ]
    return Placed(head + "".join(texts) + tail, len(head), cut)
