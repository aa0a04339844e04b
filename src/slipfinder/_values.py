"""The set of values that a step may take, seen one character at a time."""

from functools import lru_cache
from typing import NamedTuple

# Whole numbers are a range, so that a billion of them need not be listed.
Values = range | tuple[str, ...]


def is_value(values: Values, text: str) -> bool:
    if isinstance(values, range):
        return text.isascii() and text.isdigit() and str(int(text)) == text and int(text) in values
    return text in values


@lru_cache(maxsize=1 << 16)
def following(values: Values, text: str) -> str:
    """The characters that can follow `text` on the way to a value."""
    if isinstance(values, range):
        return "".join(digit for digit in "0123456789" if _starts_number(values, text + digit))
    nexts = {word[len(text)] for word in values if word.startswith(text) and word != text}
    return "".join(sorted(nexts))


def _starts_number(numbers: range, digits: str) -> bool:
    if digits.startswith("0"):
        return digits == "0" and 0 in numbers
    low, high = int(digits), int(digits) + 1
    while low < numbers.stop and high <= numbers.start:
        low, high = low * 10, high * 10
    return low < numbers.stop


def settled(values: Values, text: str) -> str | None:
    """The one value that starts with `text`, or None while there is still a choice."""
    while nexts := following(values, text):
        if len(nexts) > 1 or is_value(values, text):
            return None
        text += nexts
    return text


class Partial(NamedTuple):
    """A value that is being written."""

    values: Values
    written: str = ""
    needs_space: bool = False  # the tokenizer joins the space before the value to its first token

    @property
    def can_end(self) -> bool:
        return is_value(self.values, self.written)

    def nexts(self) -> str:
        return " " if self.needs_space else following(self.values, self.written)

    def after(self, piece: str) -> "Partial | None":
        """The state once `piece` is written, or None if no value goes that way."""
        state = self
        for character in piece:
            if character not in state.nexts():
                return None
            state = Partial(self.values, state.written + ("" if state.needs_space else character))
        return state
