"""Cut a text into steps while it is being written. Only the open step is ever looked at again."""

import re
from collections.abc import Iterator, Sequence

from slipfinder._trace.text.marks import LIST_MARKS, STEP_MARK, cuts_at
from slipfinder._trace.text.split import MOST_PARAGRAPHS, by_blocks, by_marks, split_steps
from slipfinder._trace.tokens import Placed, Span, tokens_by_step
from slipfinder._trace.trace import Token

_LONGEST = 4000  # characters of a step, which bounds the work for one token
_LINE_HEAD = 40  # characters, within which a line shows whether it starts a step
_TAG = re.compile(
    r"</?(?:think|thinking|thought|reasoning)>|\[/?THINK\]|</s>|<end_of_turn>"
    r"|<\|channel>\w*|<channel\|>"
    r"|<\|(?:channel|start)\|>\w*|<[|｜][\w▁]{1,30}[|｜]>"
)


class GrowingText:
    def __init__(self, how: str | re.Pattern[str]) -> None:
        self.how = how
        self.text = ""  # since the last step's end
        self.tokens: list[Token] = []
        self.is_first, self.has_paragraphs = True, False

    def add(self, tokens: Sequence[Token]) -> Iterator[list[Token]]:
        """The steps that these tokens end."""
        for token in tokens:
            self.text += token.text
            self.tokens.append(token)
            if len(self.text) > _LONGEST:
                yield from self.close()
            elif self._may_start_a_step(token.text):
                yield from self._take(self._ended())

    def close(self) -> list[list[Token]]:
        text = self._untagged()
        is_free = self.how == "auto" and not self.is_first
        steps = self._take(self._spans(text)[0] if is_free else split_steps(text, self.how))
        self.text, self.tokens = "", []
        return steps

    def _may_start_a_step(self, added: str) -> bool:
        is_near = "\n" in self.text[-len(added) - _LINE_HEAD :] or added[-1:] in ":：]>"
        return is_near or self.how not in ("auto", "paragraphs", "lines", "list")

    def _ended(self) -> list[Span]:
        text = self._untagged()
        if text.count("$$") % 2 or text.count("\\[") > text.count("\\]"):
            return []  # within a formula
        if self.how != "auto":
            return split_steps(text, self.how)[:-1]
        spans, unsettled = self._spans(text)
        return spans[:-unsettled]

    def _spans(self, text: str) -> tuple[list[Span], int]:
        """The steps by the structure seen so far, and how many of the last may still be one."""
        self.has_paragraphs |= self.text.lstrip(" ").startswith("\n\n") and not self.is_first
        if marks := cuts_at(STEP_MARK, text + "\0"):  # the text's end is no line's end yet
            spans = by_marks(text, marks)
            open_ones = sum(end > marks[-1] for _, end in spans)
            return spans, open_ones if 0 < open_ones <= MOST_PARAGRAPHS + 1 else 1
        if cuts_at(LIST_MARKS[0], text):
            return by_blocks(text), 1
        return split_steps(text, "paragraphs" if self.has_paragraphs else "lines"), 1

    def _untagged(self) -> str:
        """The text at the same length, with a blank line for each tag."""
        return _TAG.sub(lambda tag: "\n\n".ljust(len(tag[0]), "\n"), self.text)

    def _take(self, spans: list[Span]) -> list[list[Token]]:
        if not spans:
            return []
        rest = spans[-1][1], len(self.text)
        *steps, self.tokens = tokens_by_step(Placed(self.text, 0, self.tokens), [*spans, rest])
        self.text, self.is_first = self.text[rest[0] :], False
        return steps
