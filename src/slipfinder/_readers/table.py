"""CSV and TSV with one row per step, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._readers.documents import Document, Lines
from slipfinder._readers.logprobs import probability
from slipfinder._readers.plain import confidence

HEADER_WITHIN = 30  # lines
_NAMES = {
    "id": "id trace trace_id chain chain_id",
    "step": "step step_number step_index position",
    "text": "text step_text",
    "confidence": "confidence confidences conf probability prob p",
    "logprob": "logprob log_probability",
    **{name: name for name in ("problem", "group", "model", "first_error")},
}
_COLUMN = {alias: name for name, aliases in _NAMES.items() for alias in aliases.split()}
_CLEAN = ("", "null", "none", "na", "n/a", "nan", "-")
Row = tuple[int, dict[str, str]]


def _columns(cells: list[str]) -> list[str | None]:
    return [_COLUMN.get("_".join(re.findall(r"[^\W_]+", cell.lower()))) for cell in cells]


def find_header(head: list[tuple[int, str]]) -> tuple[int, str] | None:
    """The header's index and separator. It is the line that names the most known columns."""
    found = []
    for index, (_, line) in enumerate(head):
        for separator in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            if {"confidence", "logprob"} & set(named := _columns(cells)):
                found.append((-len(set(named) - {None}), index, separator))
    return min(found)[1:] if found else None


def read_table(name: str, lines: Lines, separator: str) -> Iterator[Document]:
    """Each trace as a plain record. Rows may come in any order, so the whole file is read first."""
    traces: dict[str, list[Row]] = {}
    last = ""
    for number, row in _rows(name, lines, separator):
        last = row.get("id") or last  # a spreadsheet may name each trace only once
        traces.setdefault(last, []).append((number, row))
    for key, rows in traces.items():
        yield _record(name, key, rows)


def _rows(name: str, lines: Lines, separator: str) -> Iterator[Row]:
    lines = iter(lines)
    first, header = next(lines)
    csv.field_size_limit(1 << 24)
    reader = csv.reader(
        chain([header], (line for _, line in lines)), delimiter=separator, skipinitialspace=True
    )
    try:
        columns = _columns(titles := next(reader))
        if twice := [column for column in columns if column and columns.count(column) > 1]:
            raise SlipfinderError(f"{name}:{first}: two columns stand for '{twice[0]}'; rename one")
        for cells in reader:
            number = first + reader.line_num - 1
            row = {k: cell.strip() for k, cell in zip(columns, cells, strict=False) if k}
            if any(cell.strip() for cell in cells[len(columns) :]):
                row["fault"] = "more cells than the header has; quote any that hold the separator"
            is_note = (
                cells[:1] and cells[0].startswith(("#", "```")) and not "".join(cells[1:]).strip()
            )
            if any(row.values()) and cells != titles and not is_note:
                yield number, row
    except csv.Error as error:
        raise SlipfinderError(
            f"{name}:{first + reader.line_num - 1}: not valid CSV: {error}"
        ) from None


def _number(cell: str) -> float | str:
    """With a decimal comma or a percent sign. No confidence has a thousands separator."""
    plain = "".join(cell.split()).replace(",", ".").replace("−", "-").lstrip("'")
    try:
        return float(plain.removesuffix("%")) / (100 if plain.endswith("%") else 1)
    except ValueError:
        return cell


def _record(name: str, key: str, rows: list[Row]) -> Document:
    steps: dict[float, tuple[str, float]] = {}
    record: dict[str, Any] = {"id": key}
    for index, (number, row) in enumerate(rows, 1):
        try:
            if "fault" in row:
                raise SlipfinderError(row["fault"])
            position = _number(row["step"].lower().removeprefix("step")) if "step" in row else index
            if isinstance(position, str):
                raise SlipfinderError(f"the step {row['step']!r:.40} is not a number")
            if position in steps:
                raise SlipfinderError(f"step {position:g} comes twice; give each trace its own id")
            value: Any = _number(row.get("confidence", row.get("logprob", "")))
            if "confidence" not in row and not isinstance(value, str):
                value = probability(value)
            steps[position] = row.get("text", ""), confidence(value, index)
        except SlipfinderError as error:
            return Document(f"{name}:{number}", error)
        record |= {k: row[k] for k in ("problem", "group", "model") if row.get(k)}
        if "first_error" in row and record.get("first_error") is None:
            label = row["first_error"].replace(",", ".")
            record["first_error"] = None if label.lower() in _CLEAN else label
    place, order = f"{name}:{rows[0][0]}", sorted(steps)
    if order != list(range(min(1, int(order[0] > 0)), len(order) + int(order[0] > 0))):
        return Document(place, SlipfinderError(f"the steps of trace '{key}' skip a number"))
    record["steps"], record["confidences"] = zip(
        *(steps[position] for position in order), strict=True
    )
    return Document(place, record)
