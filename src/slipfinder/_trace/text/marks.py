"""How a text numbers its steps, and where it must not be cut."""

import re
from bisect import bisect_right
from itertools import pairwise

from slipfinder._trace.tokens import Span

# Their lengths are bounded, so an unclosed one costs linear time.
PROTECTED = re.compile(
    r"^[ \t]*(```|~~~).*?(?:\n[ \t]*\1|\Z)"
    r"|\$\$.{1,3000}?\$\$|\\\[.{1,3000}?\\\]|\\\(.{1,500}?\\\)"
    r"|\\begin\{([\w*]{1,20})\}.{0,3000}?\\end\{\2\}|`[^`\n]{1,300}`"
    r"|\$[^\s$][^$\n]{0,300}(?<!\s)\$(?!\d)",
    re.DOTALL | re.MULTILINE,
)
_WORD = (
    "step|schritt|[ée]tape|paso|passo|stap|krok|шаг|крок|βήμα|الخطوة|चरण|步骤|步驟|ステップ|단계"
)
_GAP = r"[^\S\r\n]?"  # a no-break space too
_COUNT = r"(?:\d+[a-z]?|one|two|three|four|five|six|seven|eight|nine|ten|[IVX]{1,4})"
_OF = rf"(?:{_GAP}(?:/|of|von|de|sur|из){_GAP}\d+)?(?:{_GAP}\([^()\n]{{1,40}}\))?"
_MARK = (
    rf"(?:(?:{_WORD})(?:{_GAP}[#_-]?){_COUNT}\b{_OF}"
    r"|第 ?[\d一二三四五六七八九十]+ ?步|\d+ ?단계)"
)
_STEP = (
    rf"^[ \t>#*_-]{{0,12}}(?:[\[(<【]{_MARK}[\])>】]|{_MARK}(?=[*_]*{_GAP}(?:[:：.)、，–—|-]|\r?$))"
    rf"|(?<=[#*] |\*\*){_MARK})"
    rf"|(?<=\S )[*_]{{0,2}}(?:{_MARK}(?=[*_]*[:：])|\[{_MARK}\])"  # within a line, only these
)
_NUMBERED = r"^[#* ]{0,5}(?:\(?\d{1,4}[.)][*_]*(?=\s)|\d{1,4}[、．](?!\d))"
_FLAGS = re.IGNORECASE | re.MULTILINE

STEP_MARK = re.compile(_STEP, _FLAGS)
NUMBERING = re.compile(rf"{_STEP}|{_NUMBERED}", _FLAGS)
LIST_MARKS = [  # the outermost kind first
    re.compile(pattern, _FLAGS)
    for pattern in (
        _NUMBERED.replace("[#* ]{0,5}", r"(?! {2})[#* ]{0,6}"),
        _NUMBERED,
        r"^[-*+•–] ",
        r"^ {1,4}[-*+•–] ",
    )
]


def cuts_at(pattern: re.Pattern[str], text: str) -> list[int]:
    """Where it matches, outside formulas and code."""
    if not (cuts := [found.start() for found in pattern.finditer(text)]):
        return []
    shields = [(-1, 0), *(found.span() for found in PROTECTED.finditer(text))]
    return [cut for cut in cuts if cut >= shields[bisect_right(shields, (cut, 0)) - 1][1]]


def pieces(text: str, cuts: list[int], start: int = 0, stop: int | None = None) -> list[Span]:
    """What lies between the cuts, without the space around it."""
    edges = [start, *cuts, len(text) if stop is None else stop]
    spans = []
    for left, right in pairwise(edges):
        if body := text[left:right].strip():
            left = text.index(body[0], left)
            spans.append((left, left + len(body)))
    return spans
