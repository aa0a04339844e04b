"""Cut a text into steps."""

import re
from bisect import bisect_right
from itertools import groupby

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._trace.text.blocks import Block, blocks_of
from slipfinder._trace.text.marks import LIST_MARKS, NUMBERING, STEP_MARK, cuts_at, pieces
from slipfinder._trace.text.structured import structured_steps
from slipfinder._trace.tokens import Span

SEPARATORS = {
    "paragraphs": re.compile(r"\n[ \t\r]*\n"),
    "lines": re.compile(r"\n"),
    "sentences": re.compile(
        r"\n|(?<=[。！？।؟])"
        r"|(?<=[.!?])(?<!\b[A-Za-z]\.[a-z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bMs\.)(?<!^\d\.)"
        r" +(?=[^a-z ])",
        re.MULTILINE,
    ),
}
SPLITS = ("auto", "marks", "list", *SEPARATORS, "turns")
MOST_PARAGRAPHS = 3  # under one mark; a longer section is cut at each
_RULE = re.compile(r"[\W_]*")
_TITLE = re.compile(r"#{1,6} [^\n=]*|(?:\d{1,4}[.)] )?(\*\*|__)[^\n=]*\1:?")
_DISPLAY = re.compile(r"\$\$|\\\[|\\begin\{|```|~~~|\|")
_OPENING = re.compile(
    r"#{1,6} [^\n\d=]{,40}|(?:(?:(?:sure|certainly|of course|okay|ok|alright)(?:, happy to help)?"
    r"|(?:let's|let us|let me|here(?:'s| is| are))(?:(?!\b(?:is|are|so)\b)[^\n\d.!:]){,50})"
    r"[.,!:]\s*)+",
    re.IGNORECASE,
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
    """A pattern matches the steps' starts."""
    if isinstance(how, re.Pattern):
        return _at_marks(text, how)
    if how in ("auto", "turns"):  # text that is no conversation has no turns
        spans = _by_structure(text)
    elif how in SEPARATORS:
        spans = _between(text, how)
    else:
        marks = [STEP_MARK] if how == "marks" else LIST_MARKS
        spans = next(filter(None, (_at_marks(text, mark) for mark in marks)), [])
    return spans or pieces(text, [])


def is_opening(piece: str) -> bool:
    """A title or a courtesy, which claims nothing."""
    return bool(_OPENING.fullmatch(piece)) and not NUMBERING.match(piece)


def _by_structure(text: str) -> list[Span]:
    """The coarsest structure that gives two steps."""
    if len(spans := structured_steps(text)) > 1:
        return spans
    if len(marks := cuts_at(STEP_MARK, text)) > 1:
        return by_marks(text, marks)
    if len(spans := by_blocks(text) if "\n" in text.strip() else []) > 1:
        return spans
    return spans if len(spans := _between(text, "lines")) > 1 else _between(text, "sentences")


def by_blocks(text: str) -> list[Span]:
    blocks = blocks_of(text)
    others = len(_joined(text, [(block.start, block.end) for block in blocks])) - 1
    lists = sum(len(block.items) > 1 for block in blocks)

    def is_the_work(block: Block) -> bool:
        """Among paragraphs, a list is one step's givens or details."""
        if block.is_numbered:
            return len(block.items) >= others
        stands_alone = block.items[:1] == [block.start] and len(block.items) > others
        return lists == 1 and (others < 2 or stands_alone)

    parts = (pieces(text, b.items if is_the_work(b) else [], b.start, b.end) for b in blocks)
    return _joined(text, [span for spans in parts for span in spans])


def by_marks(text: str, marks: list[int]) -> list[Span]:
    """A step for each mark. What comes before the first, or well after the last, is apart."""
    spans = pieces(text, sorted({*marks, *cuts_at(SEPARATORS["paragraphs"], text)}))
    by_mark = groupby(_joined(text, spans), lambda span: bisect_right(marks, span[1] - 1))
    sections = {number: list(own) for number, own in by_mark}
    steps, longest = sections.pop(0, []), 1
    for number, own in sections.items():
        is_last = number == len(marks)
        keep = 1 if len(own) > MOST_PARAGRAPHS else longest if is_last else len(own)
        steps += [(own[0][0], own[:keep][-1][1]), *own[keep:]]
        longest = max(longest, keep)
    return steps


def _at_marks(text: str, mark: re.Pattern[str]) -> list[Span]:
    if not (cuts := cuts_at(mark, text)):
        return []
    works = "=" in text[: cuts[0]]  # what precedes the first mark is a step only if it calculates
    return [span for span in pieces(text, cuts) if works or span[0] >= cuts[0]]


def _between(text: str, separator: str) -> list[Span]:
    return _joined(text, pieces(text, cuts_at(SEPARATORS[separator], text)))


def _joined(text: str, spans: list[Span]) -> list[Span]:
    """The spans without rules and an opening, and with each lead-in joined to what follows."""
    steps: list[Span] = []
    before = ""
    for start, end in spans:
        piece = text[start:end]
        if _RULE.fullmatch(piece) or (not steps and is_opening(piece)):
            continue
        is_second_mark = STEP_MARK.match(piece) and steps and STEP_MARK.search(before)
        if steps and not is_second_mark and _leads_in(before, piece):
            start = steps.pop()[0]
        steps.append((start, end))
        before = piece
    return steps


def _leads_in(piece: str, following: str) -> bool:
    if piece.rstrip("*_")[-1:] in (":", "：") or _TITLE.fullmatch(piece):
        return True
    return bool(_DISPLAY.match(following)) and piece[-1].isalpha()  # a sentence that goes on
