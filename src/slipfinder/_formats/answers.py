"""Which of a record's fields hold the model's own text. Where that is not plain, the user says."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Record
from slipfinder._formats.messages import are_messages, role_of
from slipfinder._formats.parts import parsed

_ANSWER = re.compile(
    r"(?:(?:model|llm|generated|assistant|raw|predicted)_?)?"
    r"(?:pred|prediction|output|response|generation|completion)s?"
    r"|(?:model|llm|generated|assistant|predicted)_?(?:solution|answer|text|reasoning|cot)s?"
)
_MAY_BE_ANSWER = re.compile(r"model|llm|gpt|gen|pred|output|respon|complet|reply|attempt|rollout")
_NO_ANSWER = re.compile(
    r"problem|question|query|prompt|input|instruction|system|context|passage|option|choice"
    r"|reference|gold|truth|target|expected|solution$|^answer$|error|judge|feedback|config"
)
_LONGEST_VALUE = 40  # characters, in a final answer that was extracted from a solution
_MOST_WORDS = 3
_DEEPEST = 20


def _texts(value: Any) -> list[str]:
    listed = value if isinstance(value, list) else [value]
    return [text for text in listed if isinstance(text, str) and text.strip()]


def _is_written_out(texts: list[str]) -> bool:
    """Whether the texts read as worked solutions, and not as bare values or names."""
    long = (text for text in texts if len(text) > _LONGEST_VALUE or "\n" in text.strip())
    # Chinese and Japanese have no spaces.
    return any(len(text.split()) > 1 or not text.isascii() for text in long)


def answers_in(record: Mapping[str, Any]) -> list[str]:
    """The texts in the field that is named like a model's answer. Empty if there is none."""
    fields = {key: texts for key, value in record.items() if (texts := _texts(value))}
    named = [key for key in fields if _ANSWER.fullmatch(key)]
    written = [key for key in fields if _is_written_out(fields[key])]
    others = [key for key in written if key not in named and not _NO_ANSWER.search(key)]
    if own := [key for key in named if key in written]:
        # One that the longest holds, such as a sample or the text without thinking, is no rival.
        chosen = max(own, key=lambda key: sum(map(len, fields[key])))
        whole = "\n".join(fields[chosen])
        rivals = [key for key in own if any(text.strip() not in whole for text in fields[key])]
    elif named:
        chosen = max(named, key=lambda key: sum(map(len, fields[key])))
        rivals = others if len(fields[chosen][0].split()) <= _MOST_WORDS else []
    else:
        rivals = [key for key in others if _MAY_BE_ANSWER.search(key) and "solution" in fields]
        chosen = "solution"
    if rivals:
        raise SlipfinderError(
            f"both '{rivals[0]}' and '{chosen}' may be the model's text; say which, as in "
            f"--field text={_quoted(rivals[0])}"
        )
    if not named:
        return []
    beside = [texts[0] for key, texts in fields.items() if isinstance(record[key], str)]
    picked = [text for text in beside if text in fields[chosen]]  # among its samples
    return picked[:1] or fields[chosen]


def fields_to_try(record: Record) -> Iterator[dict[str, str]]:
    """The --field options that may read the record: each conversation, and then each text."""
    leaves = list(_leaves(record, "", _DEEPEST))
    yield from ({"messages": path} for path, value in leaves if isinstance(value, list))
    texts = [path for path, value in leaves if isinstance(value, str) and len(value.split()) > 1]
    asked = [path for path in texts if _NO_ANSWER.search(path.lower().rpartition(".")[2])]
    for path in (path for path in texts if path not in asked):
        yield {"text": path}
        yield from ({"text": path, "problem": other} for other in asked)


def _leaves(value: Any, path: str, levels: int) -> Iterator[tuple[str, Any]]:
    """Each text and each conversation with a reply in it, by its JMESPath."""
    if are_messages(listed := parsed(value)) and {"agent", "user"} <= set(map(role_of, listed)):
        yield path, listed
    elif texts := _texts(value):
        yield path, texts[0]
    elif isinstance(value, list) and value and levels:
        for inner, leaf in _leaves(value[0], f"{path}[]", levels - 1):
            yield (inner.replace("[]", "[*]") if isinstance(leaf, list) else inner), leaf
    elif isinstance(value, Mapping) and levels:
        for key, each in value.items():
            yield from _leaves(each, f"{path}.{_quoted(key)}".removeprefix("."), levels - 1)


def _quoted(key: str) -> str:
    return key if key.isidentifier() and key.isascii() else json.dumps(key)
