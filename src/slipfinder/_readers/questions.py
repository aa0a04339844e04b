"""A file of questions and their answers."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import dropwhile
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, encodable
from slipfinder._readers.documents import Document, is_content, is_json, read_documents
from slipfinder._readers.parquet import is_parquet, read_parquet
from slipfinder._readers.source import read_lines

_QUESTION = ("question", "problem")
_NO_VALUE = re.compile(r"NaN|nan|#(?:N/A|NAME\?|[A-Z]+!|DIV/0!)")
_SPREADSHEET_NUMBER = re.compile(r"-?(?:\d{1,3}(?: \d{3})+(?:\.\d+)?|\d(?:\.\d+)?[eE][-+]?\d\d?)")
_DECIMAL_COMMA = re.compile(r"-?[\d. ]+,\d+")
_HEADER = re.compile(r"""(?:^|[,;\t|])[\s"']*answer[\s"']*(?:[,;\t|]|$)""", re.IGNORECASE)


def read_question_file(path: Path) -> dict[str, Json]:
    """By id, each with `text`, `answer` and `group`."""
    found: dict[str, Json] = {}
    for place, record in _documents(path):
        try:
            name, question = _question(record)
            if (name := name or f"q{len(found) + 1}") in found:
                raise SlipfinderError(f"the id '{name}' comes twice")
        except SlipfinderError as error:
            raise SlipfinderError(f"{place}: {error}") from None
        found[name] = question
    if not found:
        raise SlipfinderError(f"{path}: the file holds no question")
    return found


def _question(record: Any) -> tuple[str, Json]:
    if isinstance(record, SlipfinderError):
        raise record
    if not isinstance(record, dict):
        raise SlipfinderError("give an object with 'question' and 'answer'")
    cells = {key.strip().lower(): value for key, value in record.items()}

    def text(*keys: str) -> str:
        value = next((cells[key] for key in keys if cells.get(key) is not None), "")
        if isinstance(value, list | dict):
            raise SlipfinderError(f"'{keys[0]}' should be text or a number")
        return encodable(str(value)).replace("\r\n", "\n").strip()

    question, answer = text(*_QUESTION), text("answer").rpartition("####")[2].strip()
    if not question or not answer:
        lacks = "answer" if question else "question"
        if lacks in cells:
            raise SlipfinderError(f"its '{lacks}' is empty")
        raise SlipfinderError(f"no '{lacks}' in it; its keys are: {', '.join(record)[:200]}")
    if _NO_VALUE.fullmatch(answer):
        raise SlipfinderError(f"its answer is '{answer}', which stands for a missing value")
    return text("id"), {
        "text": question,
        "answer": _as_typed_plainly(answer),
        "group": text("group"),
    }


def _as_typed_plainly(answer: str) -> str:
    """A number that a spreadsheet wrote with an exponent, or with spaces between thousands."""
    plain = unicodedata.normalize("NFKC", answer)
    if _SPREADSHEET_NUMBER.fullmatch(plain):
        return f"{Decimal(plain.replace(' ', '')):f}"
    return plain if answer.isdecimal() else answer


def _documents(path: Path) -> Iterator[Document]:
    if is_parquet(path):
        return read_parquet(path, str(path))
    lines = list(dropwhile(lambda line: not is_content(line[1]), enumerate(read_lines(path), 1)))
    return read_documents(str(path), lines) if is_json(lines[:20]) else _rows(path, lines)


def _rows(path: Path, lines: list[tuple[int, str]]) -> Iterator[Document]:
    start = next((n for n, (_, line) in enumerate(lines[:30]) if _HEADER.search(line)), 0)
    lines = lines[start:]  # below any title
    first, header = lines[0] if lines else (1, "")
    separator = max(",;\t|", key=header.count)
    texts = (line for _, line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        titles = next(reader, [])
        for cells in reader:
            place = f"{path}:{first + reader.line_num - 1}"
            if "".join(cells[len(titles) :]).strip():
                cause = "more cells than the header has; quote any that hold the separator"
                yield Document(place, SlipfinderError(cause))
            elif separator == ";" and any(map(_DECIMAL_COMMA.fullmatch, cells)):
                yield Document(place, SlipfinderError("write a number's decimal comma as a point"))
            elif "".join(cells).strip() and cells != titles:
                yield Document(place, dict(zip(titles, cells, strict=False)))
    except csv.Error as error:
        place = f"{path}:{first + reader.line_num - 1}"
        raise SlipfinderError(f"{place}: not valid CSV: {error}") from None
