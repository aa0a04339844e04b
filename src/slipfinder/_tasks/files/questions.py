"""A file of questions and their answers, as the common benchmarks ship them."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, encodable
from slipfinder._formats.fields import Fields, named_parts
from slipfinder._formats.files.documents import Document, guarded
from slipfinder._formats.logprobs import either
from slipfinder._formats.parts import plain_key, texts_of
from slipfinder._tasks.files import multiple_choice
from slipfinder._tasks.files.multiple_choice import LETTERS, Choices
from slipfinder._tasks.files.sheets import read_sheet
from slipfinder._tasks.grading.answers import marked_answer
from slipfinder._tasks.questions import Question

# For each part, the columns that may hold it, in lower case and without punctuation.
_COLUMNS = {
    "id": "id",
    "group": "group",
    "question": "question problem questiontext query instruction input prompt",
    "context": "body context passage article story paragraph premise",
    "choices": " ".join(multiple_choice.LISTS),
    "answer": (
        "answer answerkey finalanswer correctanswer target groundtruth rewardmodel gold "
        "answerindex correct label"
    ),
    "reference": "solution",
}
_NO_PART = re.compile(  # of a question, by its name
    "solution|answer|rationale|expla|cot|reason|equation|formula|output|response|source|subject"
    "|categor|topic|domain|tags|meta|info|url|canary|comment|validator|writer|feedback|revision"
)
_SHORT = 200  # characters
_LEAST_WORDS = 4  # of a text that could be part of a question
_LEAST_ALWAYS_FIRST = 4  # questions; with fewer, it is likely chance
_NO_VALUE = re.compile(r"NaN|nan|#(?:N/A|NAME\?|[A-Z]+!|DIV/0!)")
_SPREADSHEET_NUMBER = re.compile(r"-?(?:\d{1,3}(?: \d{3})+(?:\.\d+)?|\d(?:\.\d+)?[eE][-+]?\d\d?)")
_PICK_ONE = 'End with "The answer is" and the letter of the right choice.'


class QuestionFile(NamedTuple):
    questions: dict[str, Question]  # by id
    unread: dict[str, str]  # columns that may belong in a question, each with its likely field


class _Row(NamedTuple):
    place: str
    id: str
    text: str
    answer: Any
    group: str
    choices: Choices | None
    unread: dict[str, str]
    columns: Json


def read_question_file(path: Path, fields: Fields | None = None, seed: int = 0) -> QuestionFile:
    rows: list[_Row] = []
    for place, record, *_ in _records(path):
        if isinstance(row := guarded(place, _row, place, record, fields or {}), SlipfinderError):
            raise row
        rows.append(row)
    if not rows:
        raise SlipfinderError(f"{path}: the file holds no question")
    questions: dict[str, Question] = {}
    for number, row in enumerate(_with_choices_shown(rows, seed), 1):
        if (name := row.id or f"q{number}") in questions:
            raise SlipfinderError(f"{row.place}: the id '{name}' comes twice")
        questions[name] = Question(row.text, row.answer, row.group, columns=row.columns)
    return QuestionFile(
        questions, {key: field for row in rows for key, field in row.unread.items()}
    )


def _records(path: Path) -> Iterator[Document]:
    """One object can hold them all, as BIG-Bench's does under 'examples'."""
    for place, record, *_ in read_sheet(path):
        held = either(record, "examples", "questions", "data") if isinstance(record, dict) else None
        if isinstance(held, list) and held and isinstance(held[0], dict):
            yield from (Document(f"{place}[{n}]", each) for n, each in enumerate(held, 1))
        else:
            yield Document(place, record)


def _row(place: str, record: Any, fields: Fields) -> _Row:
    if isinstance(record, SlipfinderError):
        raise record
    if not isinstance(record, dict):
        raise SlipfinderError("give an object with 'question' and 'answer'")
    cells = {plain_key(key): value for key, value in record.items()}
    parts = _parts(cells) | named_parts(record, fields)
    if not (question := _text(parts.get("question"))):
        raise _lacks("question", parts, record)
    answer = parts.get("answer")
    if answer in (None, ""):
        answer = marked_answer(_text(parts.get("reference")))

    choices = None
    if parts.get("choices") not in (None, "", []):
        choices = multiple_choice.choices_in(parts["choices"])
    elif "choices" not in fields:
        choices = multiple_choice.choices_in_columns(cells, answer)
    if choices and not 2 <= len(choices.texts) <= len(LETTERS):
        raise SlipfinderError(f"it has {len(choices.texts)} choices; give 2 to {len(LETTERS)}")
    if not _text(answer) and (not choices or choices.right is None):
        raise _lacks("answer", parts, record)

    context = _text(parts.get("context"))
    text = question if context in question else f"{context}\n\n{question}"
    shown = " ".join([text, *(choices.texts if choices else ())])
    unread = {} if "context" in fields else _unread(record, shown, fields)
    name, group = _text(parts.get("id")), _text(parts.get("group"))
    answer = answer if choices else _reference(answer)
    return _Row(place, name, text, answer, group, choices, unread, _other_columns(record, fields))


def _other_columns(record: Json, fields: Fields) -> Json:
    """The short values that are no part of the question or its answer, such as a subject."""
    parts = {column for columns in _COLUMNS.values() for column in columns.split()}
    others = {
        k: v for k, v in record.items() if plain_key(k) not in parts and k not in fields.values()
    }
    return {
        k.strip(): v
        for k, v in others.items()
        if k.strip() and isinstance(v, str | int | float) and len(str(v)) <= _SHORT
    }


def _parts(cells: Json) -> Json:
    parts = {}
    for part, columns in _COLUMNS.items():
        if values := [cells[column] for column in columns.split() if column in cells]:
            parts[part] = next((value for value in values if value not in (None, "")), "")
    if isinstance(nested := parts.get("question"), dict):  # ARC's own files
        parts |= {"question": nested.get("stem"), "choices": nested.get("choices")}
    if isinstance(nested := parts.get("answer"), dict):  # verl's reward_model
        parts["answer"] = nested.get("ground_truth")
    return parts


def _text(value: Any) -> str:
    """The text of a value, a list of values, or a conversation."""
    if isinstance(value, list):
        joint = "\n\n" if any(isinstance(each, dict) for each in value) else ", "
        return joint.join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        if "role" not in value:
            raise SlipfinderError(f"{value!r:.60} should be text; name its part under 'fields'")
        return "" if value["role"] == "assistant" else "\n".join(texts_of(value.get("content")))
    return "" if value is None else encodable(str(value)).replace("\r\n", "\n").strip()


def _lacks(part: str, parts: Json, record: Json) -> SlipfinderError:
    if parts.get(part) == "":
        return SlipfinderError(f"its '{part}' is empty")
    return SlipfinderError(
        f"no '{part}' in it; its keys are: {', '.join(record)[:200]}. "
        f"Name the right one in the run, as in 'fields: {{{part}: KEY}}'"
    )


def _reference(given: Any) -> str:
    """The answer, with a number as it would be typed where a spreadsheet wrote it otherwise."""
    answer = marked_answer(_text(given)) or _text(given)
    if _NO_VALUE.fullmatch(answer):
        raise SlipfinderError(f"its answer is '{answer}', which stands for a missing value")
    plain = unicodedata.normalize("NFKC", answer)
    if _SPREADSHEET_NUMBER.fullmatch(plain):
        return f"{Decimal(plain.replace(' ', '')):f}"
    return plain if answer.isdecimal() else answer


def _unread(record: Json, shown: str, fields: Fields) -> dict[str, str]:
    """Columns with a text, a list or a picture that the model would not see."""
    found = {}
    for key, value in record.items():
        name = plain_key(key)
        is_answer = name in _COLUMNS["answer"].split() or key in fields.values()
        if is_answer or _NO_PART.search(name) or not value or name in multiple_choice.LISTS:
            continue
        texts = _strings(value)
        if all(text.strip() in shown or shown in text for text in texts):
            continue
        if isinstance(value, list | dict) and len(texts) > 1:
            found[key] = "choices"
        elif len(texts[0].split()) >= _LEAST_WORDS or re.search("image|figure|table", name):
            found[key] = "context"
    return found


def _strings(value: Any) -> list[str]:
    if isinstance(value, list | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [
            text for key, each in items if key not in ("role", "label") for text in _strings(each)
        ]
    return [value.replace("\r\n", "\n")] if isinstance(value, str) else []


def _with_choices_shown(rows: list[_Row], seed: int) -> list[_Row]:
    """The rows with their choices under letters, and the right one's letter as the answer."""
    offered = {index: row.choices for index, row in enumerate(rows) if row.choices}
    keys = [rows[index].answer for index in offered]
    rights = multiple_choice.right_choices(keys, list(offered.values()))
    by_layout = all(choices.right == 0 for choices in offered.values())
    is_always_first = set(rights) == {0} and (by_layout or len(rights) >= _LEAST_ALWAYS_FIRST)
    shown = list(rows)
    for (index, choices), right in zip(offered.items(), rights, strict=True):
        row, order = rows[index], list(range(len(choices.texts)))
        if right is None:
            raise SlipfinderError(
                f"{row.place}: its answer {row.answer!r:.40} is no letter, index or text of its "
                "choices, read as the file's other answers are"
            )
        if is_always_first:
            Random(f"{seed}/{row.text}").shuffle(order)
        lines = (f"({LETTERS[n]}) {_text(choices.texts[place])}" for n, place in enumerate(order))
        text = "\n\n".join([row.text, "\n".join(lines), _PICK_ONE])
        shown[index] = row._replace(text=text, answer=LETTERS[order.index(right)])
    return shown
