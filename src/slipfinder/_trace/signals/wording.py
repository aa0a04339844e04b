"""Which alternatives to a token are shown to be mere wording. Any other may change its sense."""

import re
from functools import lru_cache

from slipfinder._trace.signals.numerals import OPERATIONS
from slipfinder._trace.trace import Token

# Words and marks that assert nothing by themselves. Not among them: not, and, or, if, all, signs.
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a an the this that these those it its he she they we i you let us there here which who "
        "is are was were be been has have had do does so then thus hence therefore now next "
        "finally also of as",
    )
)
_LAYOUT = " \t\r\n.,:;*_`\"'’()[]{}#$\\"


def strongest_other(token: Token) -> float:
    """The chance of the likeliest alternative that is not shown to say the same."""
    own = _bare(token.text)
    if not token.alternatives:  # then nothing shows what the doubt was about
        return 0 if _is_filler(own) else 1 - (token.probability or 0)
    others = (share for text, share in token.alternatives if not _is_wording(own, _bare(text)))
    return max(others, default=0)


def _is_wording(own: str, other: str) -> bool:
    return own == other or (_is_filler(own) and _is_filler(other))


def _is_filler(word: str) -> bool:
    return not word or word in _FILLERS


@lru_cache(maxsize=1 << 16)  # of a vocabulary's tokens, few are common
def _bare(text: str) -> str:
    """A sign by its operation, and a word without its case and punctuation."""
    return OPERATIONS.get(text.strip()) or text.strip(_LAYOUT).lower()
