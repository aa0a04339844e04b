"""The records of a file with a question in each: JSON, JSON Lines, Parquet or CSV."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.containers import is_parquet, read_parquet
from slipfinder._formats.files.documents import Document, is_content, is_json, read_documents
from slipfinder._formats.files.lines import read_lines
from slipfinder._formats.files.sheets import Header, find_header, read_rows

_DECIMAL_COMMA = re.compile(r"-?[\d. ]+,\d+")
_TITLES = {"question", "problem", "answer", "input", "target"}


def read_sheet(path: Path) -> Iterator[Document]:
    if is_parquet(path):
        return read_parquet(path, str(path))
    lines = list(dropwhile(lambda line: not is_content(line[1]), enumerate(read_lines(path), 1)))
    return read_documents(str(path), lines) if is_json(lines[:20]) else _rows(path, lines)


def _rows(path: Path, lines: list[tuple[int, str]]) -> Iterator[Document]:
    if not lines:
        return
    by_titles = find_header(
        lines, lambda titles: len(_TITLES & {t.strip(" '").lower() for t in titles})
    )
    start, separator = by_titles or find_header(lines[:1], len) or Header(0, ",")
    for row in read_rows(str(path), lines[start:], separator):
        fault = row.fault
        if separator == ";" and any(map(_DECIMAL_COMMA.fullmatch, row.cells)):
            fault = fault or "write a number's decimal comma as a point"
        record = dict(zip(row.titles, row.cells, strict=False))
        yield Document(f"{path}:{row.line}", SlipfinderError(fault) if fault else record)
