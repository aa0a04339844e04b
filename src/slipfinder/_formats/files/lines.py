"""The lines of a file, or of stdin: gzipped or not, in any Unicode encoding."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError

MOST_CHARACTERS = 1 << 27  # in one line, or in one JSON value that spans lines
STDIN = Path("-")


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def read_lines(path: Path) -> Iterator[str]:
    name = name_of(path)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            if raw.peek(2)[:2] == b"\x1f\x8b":
                raw = gzip.GzipFile(fileobj=raw)
            text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]))
            while line := text.readline(MOST_CHARACTERS):
                if len(line) == MOST_CHARACTERS:
                    raise SlipfinderError(f"{name}: a line is past the limit of 128 MB")
                if "\0" in line:
                    raise SlipfinderError(f"{name}: not a text file; export it as JSON or CSV")
                yield line.removeprefix("\ufeff")  # joined files have one on any line
    except UnicodeError as error:
        raise SlipfinderError(
            f"{name}: not a text file in UTF-8 ({error}); save it as UTF-8"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SlipfinderError(f"{name}: cannot read: {cause}") from None
