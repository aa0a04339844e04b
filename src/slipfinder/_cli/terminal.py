"""Everything that reaches the terminal passes through here."""

import sys

from slipfinder._files import printable


def say(text: object) -> None:
    print(printable(text))


def tell(text: object) -> None:
    """For progress, warnings and errors."""
    print(printable(text), file=sys.stderr)
