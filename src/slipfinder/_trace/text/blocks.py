"""A text's paragraphs and lists, as a Markdown parser sees them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from slipfinder._trace.text.marks import PROTECTED, pieces

_LINE_END = re.compile(r"\r\n?|\n")
# Marks that people write and Markdown lacks, each with Markdown's own.
_AS_MARKDOWN = (
    (re.compile(r"^( *)[•–] ", re.MULTILINE), r"\1- "),
    (re.compile(r"^(?:\*\*)?\(?\d{1,4}(?:[.)]\** |[、．](?!\d))", re.MULTILINE), "1. "),
    (re.compile(r"^####(?= [-$]*[\d,.]+ *$)", re.MULTILINE), "x"),  # GSM8K's answer is no heading
)


@dataclass
class Block:
    """Text between blank lines. An item of a list is whole, whatever it holds."""

    start: int
    end: int
    items: list[int] = field(default_factory=list)  # where those of its outermost list start
    is_numbered: bool = False


def blocks_of(text: str) -> list[Block]:
    starts = [0, *(found.end() for found in _LINE_END.finditer(text)), len(text)]
    blocks: list[Block] = []
    for kind, first, last in _outermost(text):
        for start, end in pieces(text, [], starts[first], starts[last]):
            touches = blocks and len(_LINE_END.findall(text, blocks[-1].end, start)) < 2
            if not touches or kind in ("heading_open", "hr") or text[blocks[-1].start] == "#":
                blocks.append(Block(start, end))
            block = blocks[-1]
            block.end = end
            if kind == "numbered" and not block.is_numbered:
                block.items, block.is_numbered = [], True
            if kind == ("numbered" if block.is_numbered else "bulleted"):
                block.items.append(start)
    return blocks


def _outermost(text: str) -> Iterator[tuple[str, int, int]]:
    """Each block's kind and lines, with a list's items in its place."""
    # A formula becomes one run of filler, so that its lines start no block.
    masked = PROTECTED.sub(_filler, _LINE_END.sub("\n", text))
    for pattern, markdown in _AS_MARKDOWN:
        masked = pattern.sub(markdown, masked)
    # Markdown lets only a list that starts at 1 interrupt a paragraph; all marks are 1 by now.
    for token in _parser().parse(masked):
        if token.type == "list_item_open" and token.level == 1:
            yield ("numbered" if token.info else "bulleted"), token.map[0], token.map[1]
        elif token.level == 0 and token.map and not token.type.endswith("list_open"):
            yield token.type, token.map[0], token.map[1]


def _filler(found: re.Match[str]) -> str:
    indent = re.match(r" *", found[0])
    return f"{indent and indent[0]}x" + "\nx" * found[0].count("\n")


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt  # slow to import, and most logs do without it

    unused = ["inline", "code", "html_block", "lheading", "reference"]
    return MarkdownIt("commonmark").disable(unused)
