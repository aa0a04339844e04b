"""A table with one row per step, as records of confidences."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import Document, Lines
from slipfinder._formats.files.sheets import read_rows
from slipfinder._formats.logprobs import ALL_ZERO, probability
from slipfinder._formats.plain import confidence

_NAMES = {
    "id": "id uuid trace trace_id chain chain_id request_id response_id sample_id example_id",
    "step": (
        "step step_no step_nr step_num step_number step_index step_idx step_id step_order position"
    ),
    "text": "text step_text",
    "confidence": "confidence confidences conf probability prob p",
    "logprob": "logprob log_probability",
    "problem": "problem question prompt",
    "model": "model model_name",
    **{name: name for name in ("group", "first_error")},
}
_COLUMN = {
    alias.replace("_", ""): name for name, aliases in _NAMES.items() for alias in aliases.split()
}
_OTHER_ID = re.compile(r"(?!(?:step|row|line|token|model)_)\w+_id")  # such as conversation_id
_LITERAL = re.compile(r"true|false|(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?", re.IGNORECASE | re.ASCII)
_UNREAD = "?"  # before the title of a column that has no meaning here
_CLEAN = ("", "null", "none", "na", "n/a", "nan", "-")
Row = tuple[int, dict[str, str]]


def _columns(titles: list[str]) -> list[str]:
    parted = (re.sub(r"(?<=[a-z])(?=[A-Z])", "_", title).lower() for title in titles)
    names = ["_".join(re.findall(r"[^\W_]+", title)) for title in parted]
    known = [_COLUMN.get(name.replace("_", "")) for name in names]
    if not {"id", "problem"} & set(known):
        known = ["id" if _OTHER_ID.fullmatch(n) else k for n, k in zip(names, known, strict=True)]
    if known.count("problem") > 1:  # such as a question, and the prompt around it
        own = names.index("problem") if "problem" in names else known.index("problem")
        known = [None if k == "problem" and at != own else k for at, k in enumerate(known)]
    return [name or _UNREAD + title.strip() for name, title in zip(known, titles, strict=True)]


def is_table(row: Mapping[str, Any]) -> bool:
    columns = set(_columns([key for key, value in row.items() if not isinstance(value, list)]))
    return bool(columns & {"confidence", "logprob"}) and "token" not in row


def known_columns(titles: list[str]) -> int:
    """How many of these titles mean something here. None do, without a confidence among them."""
    named = set(_columns(titles))
    return len(named & set(_NAMES)) if named & {"confidence", "logprob"} else 0


def read_steps(name: str, lines: Lines, separator: str) -> Iterator[Document]:
    """Each trace as a plain record. Rows may come in any order, so the whole file is read first."""
    return _records(name, _rows(name, lines, separator))


def read_cells(name: str, table: list[Mapping[str, Any]]) -> Iterator[Document]:
    columns = _distinct(name, list(table[0]))
    texts = (["" if cell is None else str(cell) for cell in row.values()] for row in table)
    return _records(name, enumerate((dict(zip(columns, row, strict=True)) for row in texts), 1))


def _distinct(place: str, titles: list[str]) -> list[str]:
    columns = _columns(titles)
    if twice := next((name for name in _NAMES if columns.count(name) > 1), None):
        both = " and ".join(repr(t) for t, c in zip(titles, columns, strict=True) if c == twice)
        raise SlipfinderError(f"{place}: two columns stand for '{twice}': {both}; rename one")
    return columns


def _records(name: str, rows: Iterable[Row]) -> Iterator[Document]:
    traces: dict[tuple[str, ...], list[Row]] = {}
    last: tuple[str, ...] = ("", "", "")
    for number, row in rows:
        own = (row.get(column, "") for column in ("id", "problem", "model"))
        # A spreadsheet may name a trace only once.
        named, before = (row["id"], last[0]) if "id" in row else (row.get("problem"), last[1])
        is_new = named not in (None, "", before)
        last = tuple(new or ("" if is_new else old) for new, old in zip(own, last, strict=True))
        traces.setdefault(last, []).append((number, row))
    _refuse_if_ambiguous(name, list(traces.values()))
    names = Counter(key[0] or key[1] for key in traces)
    for key, own_rows in traces.items():
        title = key[0] or key[1]
        yield _record(name, "/".join(filter(None, key)) if names[title] > 1 else title, own_rows)


def _refuse_if_ambiguous(name: str, traces: list[list[Row]]) -> None:
    """An unread column may be what tells traces apart, or what orders their steps."""
    first = traces[0][0][1] if traces else {}
    for column in (column for column in first if column[0] == _UNREAD):
        own = [[row.get(column, "") for _, row in rows] for rows in traces]
        every = [value for values in own for value in values]
        if len(every) == len(traces) > 1 and _is_grouping(every):
            cause = f"every row has an id of its own, and '{column[1:]}' may be the trace's"
        elif "step" in first or len(every) < 2:
            continue
        elif all(map(_is_grouping, own)):
            cause = f"'{column[1:]}' may tell traces apart"
        elif all(map(_is_numbering, own)) and any(v != sorted(v, key=int) for v in own):
            cause = f"'{column[1:]}' may order the steps"
        else:
            continue
        raise SlipfinderError(
            f"{name}: {cause}; name the trace's column 'id' and the step's 'step', or remove it"
        )


def _is_grouping(values: list[str]) -> bool:
    """Whether they come in runs, as a trace's name would and a step's mark would not."""
    runs = [value for value, _ in groupby(values)]
    is_flag = {value.lower() for value in runs} <= {"0", "1", "true", "false", "yes", "no", ""}
    return 1 < len(runs) == len(set(runs)) <= len(values) / 2 and not is_flag


def _is_numbering(values: list[str]) -> bool:
    return any(set(values) == set(map(str, range(n, n + len(values)))) for n in (0, 1))


def _beside(row: Mapping[str, str]) -> str:
    unread = [repr(column[1:]) for column in row if column[0] == _UNREAD and column[1:]]
    return f" (not read: {', '.join(unread)[:200]})" if unread else ""


def _rows(name: str, lines: Lines, separator: str) -> Iterator[Row]:
    columns: list[str] = []
    for read in read_rows(name, lines, separator):
        columns = columns or _distinct(name, read.titles)
        row = {column: cell.strip() for column, cell in zip(columns, read.cells, strict=False)}
        if any(_holds_rows(cell, separator, len(columns)) for cell in read.cells):
            row["fault"] = "a quote that is not closed has swallowed the rows after it"
        elif read.fault:
            row["fault"] = read.fault
        if any(cell for column, cell in row.items() if column[0] != _UNREAD):
            yield read.line, row


def _holds_rows(cell: str, separator: str, columns: int) -> bool:
    first, *rest = cell.splitlines() or [""]
    ends_in_number = isinstance(_number(first.rpartition(separator)[2]), float)
    return ends_in_number and any(line.count(separator) >= columns - 2 > 0 for line in rest)


def _number(cell: str) -> float | str:
    """A cell's number, which may have a decimal comma or a percent sign; or else its text."""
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
                raise SlipfinderError(
                    f"step {position:g} comes twice; give each trace its own id{_beside(row)}"
                )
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
    unread = "" if "step" in rows[0][1] else _beside(rows[0][1])
    notes = (f"Its steps are in the order of its rows{unread}.",) if unread else ()
    is_blind = "confidence" not in rows[0][1] and set(record["confidences"]) == {1}
    doubts = (ALL_ZERO,) if is_blind else ()
    return Document(place, record, notes=notes, doubts=doubts, columns=_of_the_trace(rows))


def _of_the_trace(rows: list[Row]) -> dict[str, Any]:
    """The unread columns that have one value in these rows, with a number or a flag as such."""
    found = {}
    for column in (column for column in rows[0][1] if column[0] == _UNREAD):
        if len(cells := {row.get(column, "") for _, row in rows} - {""}) == 1:
            (cell,) = cells
            found[column[1:]] = json.loads(cell.lower()) if _LITERAL.fullmatch(cell) else cell
    return found


def _is_flag(rows: list[Row]) -> bool:
    """Whether the label could mark its own row, instead of giving a step's number."""
    labels = [row.get("first_error", "").lower() for _, row in rows]
    return len(set(labels) - set(_CLEAN)) > 1 or (labels[0] in _CLEAN and "1" in labels)
