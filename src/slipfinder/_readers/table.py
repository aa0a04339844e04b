"""CSV and TSV with one row per step, as people and spreadsheets save them."""

import csv
import math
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
    "id": "id trace trace_id chain chain_id request_id response_id sample_id example_id",
    "step": "step step_no step_num step_number step_index position",
    "text": "text step_text",
    "confidence": "confidence confidences conf probability prob p",
    "logprob": "logprob log_probability",
    **{name: name for name in ("problem", "group", "model", "first_error")},
}
_COLUMN = {alias: name for name, aliases in _NAMES.items() for alias in aliases.split()}
_OTHER_ID = re.compile(r"(?!(?:step|row|line|token|model)_)\w+_id")  # such as conversation_id
_CLEAN = ("", "null", "none", "na", "n/a", "nan", "-")
Row = tuple[int, dict[str, str]]


def _columns(cells: list[str]) -> list[str | None]:
    names = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
    known = [_COLUMN.get(name) for name in names]
    if {"id", "problem"} & set(known):
        return known
    return ["id" if _OTHER_ID.fullmatch(name) else _COLUMN.get(name) for name in names]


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
        last = row.get("id", row.get("problem")) or last  # a spreadsheet may name it only once
        traces.setdefault(last, []).append((number, row))
    for key, rows in traces.items():
        yield _record(name, key, rows)


def _rows(name: str, lines: Lines, separator: str) -> Iterator[Row]:
    lines = iter(lines)
    first, header = next(lines)
    csv.field_size_limit(1 << 24)
    reader = csv.reader(
        chain([header], (line for _, line in lines)),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    try:
        columns = _columns(titles := next(reader))
        if twice := [column for column in columns if column and columns.count(column) > 1]:
            raise SlipfinderError(
                f"{name}:{first}: two columns stand for '{twice[0]}'; name only one of them so"
            )
        for cells in reader:
            number = first + reader.line_num - 1
            row = {k: cell.strip() for k, cell in zip(columns, cells, strict=False) if k}
            if any(cell.strip() for cell in cells[len(columns) :]):
                row["fault"] = "more cells than the header has; quote any that hold the separator"
            if any(_holds_rows(cell, separator, len(columns)) for cell in cells):
                row["fault"] = "a quote that is not closed has swallowed the rows after it"
            is_note = (
                cells[:1] and cells[0].startswith(("#", "```")) and not "".join(cells[1:]).strip()
            )
            if any(row.values()) and cells != titles and not is_note:
                yield number, row
    except csv.Error as error:
        raise SlipfinderError(
            f"{name}:{first + reader.line_num - 1}: not valid CSV: {error}"
        ) from None


def _holds_rows(cell: str, separator: str, columns: int) -> bool:
    first, *rest = cell.splitlines() or [""]
    ends_in_number = isinstance(_number(first.rpartition(separator)[2]), float)
    return ends_in_number and any(line.count(separator) >= columns - 2 > 0 for line in rest)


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
                value = math.nan if math.isnan(value) else probability(value)
            steps[position] = row.get("text", ""), confidence(value, index)
        except SlipfinderError as error:
            return Document(f"{name}:{number}", error)
        record |= {k: row[k] for k in ("problem", "group", "model") if row.get(k)}
        if "first_error" in row and record.get("first_error") is None:
            label = row["first_error"].replace(",", ".")
            record["first_error"] = None if label.lower() in _CLEAN else label
    place, order = f"{name}:{rows[0][0]}", sorted(steps)
    start = 1 if order[0] else 0
    if order != list(range(start, start + len(order))):
        return Document(place, SlipfinderError(f"the steps of trace '{key}' skip a number"))
    if record.get("first_error") and (start == 0 or _is_flag(rows)):
        cause = (
            "'first_error' is ambiguous; count steps from 1, and give the number on the first row"
        )
        return Document(place, SlipfinderError(cause))
    record["steps"], record["confidences"] = zip(*(steps[at] for at in order), strict=True)
    record["from_logprobs"] = "confidence" not in rows[0][1]
    return Document(place, record)


def _is_flag(rows: list[Row]) -> bool:
    """Whether the label could mark its own row, instead of giving a step's number."""
    labels = [row.get("first_error", "").lower() for _, row in rows]
    return len(set(labels) - set(_CLEAN)) > 1 or (labels[0] in _CLEAN and "1" in labels)
