"""What a model said when it was asked about a trace, apart from its thinking."""

import re
from collections.abc import Iterator

from slipfinder._models.base import Passage
from slipfinder._trace.thinking import said_in
from slipfinder._trace.trace import Token

_STATED = {"yes": 0.9, "no": 0.1}  # for an answer that comes without logprobs
_LEAST = 1e-6  # since 0 would claim a proof
# "No doubt" and "no error" open with a "no" that is no answer.
_OPENING = re.compile(r"\W*(yes\b|no(?=[*_]*(?:[.,!:;\n]|\s*$| [-–—(])))", re.IGNORECASE)
_CLOSING = re.compile(r"(?:[:\n]|[.,] |\bis )[\s*_]*(yes|no)\W*\Z", re.IGNORECASE)


def chance_of_yes(reply: Passage) -> float | None:
    """Read the "yes" or "no" that opens a reply, or else ends it. None if there is neither."""
    said = said_in(reply.text)
    opening = _OPENING.match(said)
    words = [opening[1]] if opening else _CLOSING.findall(said)
    masses = [(token, _yes_and_no(token)) for token in tokens_said(reply)]
    if words:
        own = [mass for token, mass in masses if _word(token.text) == words[-1].lower()]
        weighed = own[:1] if opening else own[-1:]
    else:  # a first word that is neither may still have weighed both
        weighed = [mass for token, mass in masses[:1] if _word(token.text) not in _STATED]
    # A sliver of probability says nothing.
    for yes, no in weighed:
        if yes + no >= (0.25 if words else 0.5):
            return min(max(yes / (yes + no), _LEAST), 1.0)
    return _STATED[words[-1].lower()] if words else None


def tokens_said(reply: Passage) -> Iterator[Token]:
    """The reply's tokens after any thinking, from the first that is a word or a number."""
    said, at = said_in(reply.text), 0
    spelled = "".join(token.text for token in reply.tokens)
    start = spelled.rfind(said) if said else -1
    for token in reply.tokens if start >= 0 else ():
        at += len(token.text)
        if at > start and re.search(r"[^\W_]", token.text):
            yield token


def _word(text: str) -> str:
    return text.strip(" *_\n.,").lower()


def _yes_and_no(token: Token) -> tuple[float, float]:
    weighed = [(token.text, token.probability or 0), *token.alternatives]
    yes, no = (sum(p for text, p in weighed if _word(text) == word) for word in _STATED)
    return yes, no
