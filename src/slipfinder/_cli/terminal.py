"""Everything that reaches the terminal passes through here."""

import re
import sys

# Controls, bidirectional overrides and lone surrogates: they could redraw or reorder the screen.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    return _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], str(text))


def say(text: object) -> None:
    print(printable(text))


def tell(text: object) -> None:
    """For progress, warnings and errors."""
    print(printable(text), file=sys.stderr)
