"""Atomic writes, and JSON files that carry a format version."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from slipfinder._errors import SlipfinderError, check_version

Json = dict[str, Any]

# Controls, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which tokenizers and Parquet refuse."""
    return text.encode(errors="replace").decode()


def printable(text: object) -> str:
    """The text with escapes for the characters that could redraw a screen or reorder a line."""
    return _UNSAFE.sub(lambda found: ascii(found.group())[1:-1], str(text))


def clipped(text: str, longest: int) -> str:
    """The start of a text, with dots if there is more."""
    return text if len(text) <= longest else f"{text[:longest]}..."


def is_web_address(url: str) -> bool:
    """Whether it is a sound http or https URL, with no password."""
    try:
        parts = urlsplit(url)
        is_sound = parts.port != 0 and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        return False
    is_plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
    return is_sound and is_plain and parts.scheme in ("http", "https")


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slipfinder")


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


def sha256(path: Path) -> str | None:
    """A file's checksum, or None if it is missing."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, IsADirectoryError):
        return None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())  # a full disk may only show itself here
        scratch.replace(path)
    except OSError as error:
        raise SlipfinderError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = 1) -> None:
    write_text(path, json.dumps(content, indent=indent, allow_nan=False) + "\n")


def read_json(path: Path, newest: int = 1) -> Json:
    """A JSON object that slipfinder stored, in a version up to `newest`."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise SlipfinderError(f"{path}: cannot read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise SlipfinderError(f"{path}: not valid JSON: {error}") from error
    check_version(content.get("version") if isinstance(content, dict) else None, newest, path)
    return dict(content)
