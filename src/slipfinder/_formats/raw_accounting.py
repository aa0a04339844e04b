"""Check a trace against the record as it was written, so that no reader drops work unseen."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from slipfinder._formats.conversation import Conversation
from slipfinder._formats.parts import parsed, plain_key

_PROSE = re.compile(r"[^\W\d]\S*\s+\S+\s+\S*\w|[^\x00-\u07ff]{6}")  # three words, or six ideographs
_PIECES = re.compile(r"\n|</?\w+>|<\|\w+\|>|^\W*\w+(?: \w+)?\W*:", re.MULTILINE)
_NUMBERS = re.compile(r"\w*logprobs\w*|tokens|\w*tokenids|completionprobabilities|topcandidates")
# Keys under which a record says what it is, or how it should have ended. None holds a model's work.
_LAST_WORDS = re.compile(
    r"usage|metadata|metrics|timing|config|settings|version|name|title|date|time|schema|id"
)
_BOOKKEEPING = re.compile(
    r"errors?|mistakereason"
    r"|meta|info|model|annotations|citations|headers|tags|description|(?:tool)?definitions?"
    r"|modelinputmessages|tooluseresult"  # which repeat what other keys hold
    r"|reference\w*|groundtruth|gold\w*|target|expected\w*|answer|solution|scores?|\w*label\w*"
)
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id")
_MOST_LISTED = 10


class Lost(NamedTuple):
    work: list[str]  # the paths of what may be a model's work or its context
    bookkeeping: list[str]


class Held:
    """All that a record's conversations hold, or have already listed as left out."""

    def __init__(self, chats: Iterable[Conversation]) -> None:
        self._values: list[Any] = []
        self.tools, self.call_ids = set[str](), set[str]()
        for chat in chats:
            self._values += [chat.problem, *_texts_in(chat.tools), chat.echo, chat.prefill]
            self._values.append(chat.group)
            if chat.trace:
                self._values += [chat.trace.problem, *(step.text for step in chat.trace.steps)]
            for message in chat.messages:
                self._values += [message.refusal, message.listed, *(p.text for p in message.parts)]
                self.tools.update(part.tool for part in message.parts)
                self.call_ids.update(part.call_id for part in message.parts)
        self._texts = {value.strip() for value in self._values if isinstance(value, str)}

    def has(self, text: str) -> bool:
        """Readers cut a text at its lines, tags and labels, so those pieces may lie apart."""
        if text.strip() in self._joined or _words(text) in self._words:
            return True
        return all(
            _words(each) in self._words for each in _PIECES.split(text) if _PROSE.search(each)
        )

    def has_whole(self, text: str) -> bool:
        return text.strip() in self._texts

    @cached_property
    def _joined(self) -> str:
        return "\0".join(self._texts)

    @cached_property
    def _words(self) -> str:
        return " ".join(map(_words, _texts_in(self._values)))


def lost_from(record: Any, chats: Iterable[Conversation]) -> Lost:
    held, lost = Held(chats), Lost([], [])
    for path in dict.fromkeys(_unheld(record, (), held)):
        listed = lost.bookkeeping if any(map(_is_bookkeeping, path)) else lost.work
        if len(listed) < _MOST_LISTED:
            listed.append(f"its '{'.'.join(path)}'" if path else "some of its text")
    return lost


def _is_bookkeeping(key: str) -> bool:
    last = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key)[-1:]
    return _is_key(_BOOKKEEPING, key) or any(_is_key(_LAST_WORDS, word) for word in last)


def _unheld(value: Any, path: tuple[str, ...], held: Held) -> Iterator[tuple[str, ...]]:
    if isinstance(value, str):
        if held.has_whole(value):
            return
        if (inner := parsed(value)) is not value:
            yield from _unheld(inner, path, held)
        elif _PROSE.search(value) and not held.has(value):
            yield path
    elif isinstance(value, list):
        for each in value:
            yield from _unheld(each, path, held)
    elif isinstance(value, Mapping):
        if _is_an_unheld_call(value, held):
            yield path
        for key, each in value.items():
            if isinstance(each, str | list | dict) and not _is_key(_NUMBERS, key):
                yield from _unheld(each, (*path, str(key)), held)


def _is_an_unheld_call(value: Mapping[str, Any], held: Held) -> bool:
    """A call or a result need hold no prose."""
    if isinstance(name := value.get("name"), str) and ("arguments" in value or "args" in value):
        return bool(name) and name not in held.tools and not held.has_whole(name)
    ids = (value.get(key) for key in _CALL_IDS)
    return "output" in value and any(
        isinstance(each, str) and each not in held.call_ids for each in ids
    )


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        value = None if (inner := parsed(value)) is value else inner
    for each in (
        value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    ):
        yield from _texts_in(each)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))


@lru_cache(maxsize=4096)
def _is_key(pattern: re.Pattern[str], key: object) -> bool:
    return bool(pattern.fullmatch(plain_key(key)))
