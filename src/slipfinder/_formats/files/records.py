"""The records of any file: JSON, events, a table, Parquet, an archive, or plain text."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from slipfinder._files import clipped
from slipfinder._formats.files.containers import is_archive, is_parquet, read_archive, read_parquet
from slipfinder._formats.files.documents import Document, is_json, read_documents
from slipfinder._formats.files.lines import name_of, read_lines
from slipfinder._formats.files.sheets import HEADER_WITHIN, find_header
from slipfinder._formats.files.table import is_table, known_columns, read_cells, read_steps

_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as in an agent's output that was saved from a terminal
_OF_DATA = {".yaml", ".yml", ".toml", ".xml", ".html", ".cast", ".log"}
# A speaker's name, a shell's prompt, the head of an Aider history, or that of a YAML cassette.
_OF_A_TRANSCRIPT = re.compile(
    r"^(?:[#* ]*(?:system|user|human|assistant)[* ]*:|[\w.-]+@[\w.-]+:\S*[#$] "
    r"|# aider chat started|interactions:$).*",
    re.IGNORECASE | re.MULTILINE,
)


def documents_of(path: Path, name: str | None = None) -> Iterator[Document]:
    name = name or name_of(path)
    if is_archive(path):
        return read_archive(path, name)
    if is_parquet(path):
        return _of_parquet(path, name)
    lines = enumerate(read_lines(path), 1)
    return _of_lines(name, dropwhile(lambda line: not line[1].strip(), lines))


def _of_parquet(path: Path, name: str) -> Iterator[Document]:
    """A record in each row, or else a table with a row per step."""
    rows = read_parquet(path, name)
    head = list(islice(rows, 1))
    if head and is_table(head[0].value):
        yield from read_cells(name, [row.value for row in chain(head, rows)])
    else:
        yield from chain(head, rows)


def _of_lines(name: str, lines: Iterator[tuple[int, str]]) -> Iterator[Document]:
    head = list(islice(lines, 1))
    if not is_json(head):
        head += islice(lines, HEADER_WITHIN - 1)
    if not head or is_json(head):
        yield from read_documents(name, chain(head, lines))
    elif header := find_header(head, known_columns):
        yield from read_steps(name, chain(head[header.start :], lines), header.separator)
    else:
        text = "".join(line for _, line in chain(head, lines))
        text = _COLOUR.sub("", text)
        yield Document(name, {"solution": text}, refusal=_why_no_solution(name, text))


def _why_no_solution(name: str, text: str) -> str:
    if Path(name.removesuffix(".gz")).suffix.lower() in _OF_DATA:
        return "it is no JSON, no table and no plain text"
    if found := _OF_A_TRANSCRIPT.search(text):
        return f"it looks like a transcript, by its line {clipped(found[0].strip(), 40)!r}"
    return ""
