"""Cut a text into steps."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from slipfinder._errors import SlipfinderError, suggest

Span = tuple[int, int]

# Never cut inside these. Their lengths are bounded, so an unclosed one costs linear time.
_PROTECTED = re.compile(
    r"^[ \t]*(```|~~~).*?(?:\n[ \t]*\1|\Z)"
    r"|\$\$.{1,3000}?\$\$|\\\[.{1,3000}?\\\]|\\\(.{1,500}?\\\)"
    r"|\\begin\{([\w*]{1,20})\}.{0,3000}?\\end\{\2\}|`[^`\n]{1,300}`"
    r"|\$[^\s$][^$\n]{0,300}(?<!\s)\$(?!\d)",
    re.DOTALL | re.MULTILINE,
)
_WORD = (
    "step|schritt|[ée]tape|paso|passo|stap|krok|шаг|крок|βήμα|الخطوة|चरण|步骤|步驟|ステップ|단계"
)
_MARK = rf"(?:(?:{_WORD}) ?#?\d+|第 ?[\d一二三四五六七八九十]+ ?步|\d+ ?단계)"
_STEP = (
    rf"^[ \t>#*_-]{{0,12}}{_MARK}(?=[*_]* ?(?:[:：.)、，–—-]|\r?$))"
    rf"|(?<=\S )[*_]{{0,2}}{_MARK}(?=[*_]*[:：])"  # within a line, only before a colon
)
_NUMBERED = r"^[#* ]{0,5}(?:\(?\d{1,4}[.)][*_]*(?=\s)|\d{1,4}[、．](?!\d))"
NUMBERING = re.compile(rf"{_STEP}|{_NUMBERED}", re.IGNORECASE | re.MULTILINE)
_MARKED = {
    "marks": (_STEP,),
    "list": (
        _NUMBERED.replace("[#* ]{0,5}", r"(?! {2})[#* ]{0,6}"),
        _NUMBERED,
        r"^[-*+•–] ",
        r"^ {1,4}[-*+•–] ",
    ),
}
_SEPARATED = {
    "paragraphs": r"\n[ \t\r]*\n",
    "lines": r"\n",
    "sentences": (
        r"\n|(?<=[。！？।؟])"
        r"|(?<=[.!?])(?<!\b[A-Za-z]\.[a-z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bMs\.)(?<!^\d\.)"
        r" +(?=[^a-z ])"
    ),
}
SPLITS = ("auto", *_MARKED, *_SEPARATED)
_HEADING = re.compile(r"#{1,6} [^\n=]*|(\*\*|__)[^\n=\d]*\1:?|[-*_= ]{3,}|[\W_]*")
_OPENER = re.compile(
    r"(?:sure|certainly|of course|okay|ok|let's|let us|let me|here(?:'s| is| are))\b", re.IGNORECASE
)


def splitter(split: str, pattern: str | None) -> str | re.Pattern[str]:
    """A user's choice, checked."""
    if pattern is not None:
        try:
            return re.compile(pattern, re.MULTILINE)
        except re.error as error:
            raise SlipfinderError(f"the pattern is not a regular expression: {error}") from None
    if split not in SPLITS:
        raise SlipfinderError(f"unknown split '{split}'; {suggest(split, SPLITS)}")
    return split


def split_steps(text: str, how: str | re.Pattern[str] = "auto") -> list[Span]:
    """`auto` takes the first of SPLITS that gives two steps. A pattern matches their starts."""
    if isinstance(how, re.Pattern):
        return _at_marks(text, how)
    found: list[Span] = []
    for name in SPLITS[1:] if how == "auto" else (how,):
        if name in _SEPARATED:
            spans = _between(text, re.compile(_SEPARATED[name], re.MULTILINE))
        else:
            marks = (re.compile(p, re.IGNORECASE | re.MULTILINE) for p in _MARKED[name])
            least = 2 if how == "auto" else 1
            spans = next((s for mark in marks if (s := _at_marks(text, mark, least))), [])
            if how == "auto" and name == "list" and spans and _works_outside(text, spans):
                spans = []
        if len(spans) > 1:
            return spans
        found = found or spans
    return found or list(_pieces(text, []))


def _works_outside(text: str, items: list[Span]) -> bool:
    """Whether a list is only the givens or a summary: paragraphs with numbers lie outside it."""
    before, after = text[: items[0][0]], text[items[-1][0] :]
    paragraphs = (re.split(_SEPARATED["paragraphs"], part) for part in (before, after))
    numeric = [[bool(re.search(r"\d", piece)) for piece in pieces] for pieces in paragraphs]
    return sum(numeric[0]) > 1 or sum(numeric[1][1:]) > 2


def _cuts(text: str, pattern: re.Pattern[str]) -> list[int]:
    if not (cuts := [found.start() for found in pattern.finditer(text)]):
        return []
    shields = [(-1, 0), *(found.span() for found in _PROTECTED.finditer(text))]
    return [cut for cut in cuts if cut >= shields[bisect_right(shields, (cut, 0)) - 1][1]]


def _pieces(text: str, cuts: list[int]) -> Iterator[Span]:
    for start, end in pairwise([0, *cuts, len(text)]):
        if body := text[start:end].strip():
            start = text.index(body[0], start)
            yield start, start + len(body)


def _at_marks(text: str, mark: re.Pattern[str], least: int = 1) -> list[Span]:
    if len(cuts := _cuts(text, mark)) < least:
        return []
    works = "=" in text[: cuts[0]]  # what precedes the first mark is a step only if it calculates
    return [span for span in _pieces(text, cuts) if works or span[0] >= cuts[0]]


def _between(text: str, separator: re.Pattern[str]) -> list[Span]:
    spans: list[Span] = []
    for start, end in _pieces(text, _cuts(text, separator)):
        piece = text[start:end]
        is_last = not text[end : end + 99].strip()
        answers = spans and is_last and re.search(r"\w", piece)  # as "#### 18" does
        if (_HEADING.fullmatch(piece) and not answers) or (not spans and _is_preamble(piece)):
            continue
        if spans and text[spans[-1][1] - 1] in ":：":  # a lead-in belongs to what it introduces
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _is_preamble(piece: str) -> bool:
    bare = len(piece) < 200 and not any(map(str.isdigit, piece))
    return bare and (piece[-1] in ":：" or bool(_OPENER.match(piece)))
