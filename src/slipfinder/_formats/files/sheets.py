"""CSV and TSV, as people and spreadsheets save them."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import Lines

HEADER_WITHIN = 30  # lines


class Header(NamedTuple):
    start: int  # among the lines; a title may stand above it
    separator: str


class Cells(NamedTuple):
    line: int
    titles: list[str]
    cells: list[str]

    @property
    def fault(self) -> str | None:
        if "".join(self.cells[len(self.titles) :]).strip():
            return "more cells than the header has; quote any that hold the separator"
        return None


def find_header(head: list[tuple[int, str]], known: Callable[[list[str]], int]) -> Header | None:
    """The line and the separator that give the most titles that are `known`, if any gives one."""
    found = []
    for index, (_, line) in enumerate(head[:HEADER_WITHIN]):
        for separator in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            found.append((-known(cells), index, -len(cells), separator))
    least, index, _, separator = min(found, default=(0, 0, 0, ""))
    return Header(index, separator) if least else None


def read_rows(name: str, lines: Lines, separator: str) -> Iterator[Cells]:
    """The rows under the first line, without empty ones, notes and repeated headers."""
    lines = iter(lines)
    first, header = next(lines)
    csv.field_size_limit(1 << 24)
    texts = chain([header], (line for _, line in lines))
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        titles = next(reader)
        for cells in reader:
            is_note = "".join(cells[:1]).startswith(("#", "```")) and not "".join(cells[1:]).strip()
            if "".join(cells).strip() and cells != titles and not is_note:
                yield Cells(first + reader.line_num - 1, titles, cells)
    except csv.Error as error:
        raise SlipfinderError(
            f"{name}:{first + reader.line_num - 1}: not valid CSV: {error}"
        ) from None
