"""`Tape`: one run's calls to its model. Each request repeats the history, which is kept once."""

import base64
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._formats.conversation import Message
from slipfinder._formats.messages import role_of
from slipfinder._formats.registry import known_formats
from slipfinder._formats.wire.apis import APIS, Api, history_in
from slipfinder._formats.wire.events import events_in, is_stream

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_BYTES = 1 << 29  # of a run, unpacked
_RECENT = 8  # calls that a second request may go on from, as a summary does
_MARK = 60  # characters of a reply, by which it is known in a later request


class Request(NamedTuple):
    """Its numbers are those of the tape's items."""

    api: str
    settings: dict[str, int]  # all but the history
    history: list[int]


@dataclass(frozen=True)
class Reply:
    api: str
    body: str  # as the provider sent it

    @cached_property
    def whole(self) -> Json:
        """As if it had not been streamed. Raises ValueError if it is no finished reply."""
        events = events_in(self.body)
        whole = APIS[self.api].join(events) if is_stream(self.body) else events[0]
        if not whole or whole.get("error"):
            raise ValueError("it broke off, or holds an error")
        return whole

    @cached_property
    def message(self) -> Message:
        return known_formats()[self.api].read(self.whole)[0].messages[-1]  # type: ignore[no-any-return]

    @cached_property
    def marks(self) -> list[str]:
        """What a later request holds of it, as JSON spells that. Frameworks rewrite the rest."""
        calls = self.message.of_kind("call")
        said = self.message.spelled().strip()[:_MARK]
        marks = [*(call.call_id or call.tool for call in calls), said]
        return [json.dumps(mark)[1:-1] for mark in marks if mark]


class Call(NamedTuple):
    request: Request
    reply: Reply
    parent: int | None  # the call before it in its conversation
    began: int  # how many requests came before it


@dataclass
class Tape:
    """Calls lie in the order in which they ended."""

    items: list[str] = field(default_factory=list)  # each message and setting once, as JSON
    calls: list[Call] = field(default_factory=list)
    _numbers: dict[str, int] = field(default_factory=dict)
    _is_agents: dict[int, bool] = field(default_factory=dict)

    def intern(self, request: Json, api: Api) -> Request:
        settings = {key: self._number(request[key]) for key in request if key != api.history}
        return Request(api.name, settings, list(map(self._number, history_in(request, api))))

    def item(self, number: int) -> Any:
        return json.loads(self.items[number])

    def settings(self, request: Request) -> Json:
        return {key: self.item(number) for key, number in request.settings.items()}

    def as_sent(self, request: Request) -> Json:
        history = list(map(self.item, request.history))
        return self.settings(request) | {APIS[request.api].history: history}

    def news(self, request: Request) -> list[int]:
        """The items since the model last spoke, such as the results of its calls."""
        start = len(request.history)
        while start and not self.is_agents(request.history[start - 1]):
            start -= 1
        return request.history[start:]

    def is_agents(self, number: int) -> bool:
        if number not in self._is_agents:
            self._is_agents[number] = role_of(self.item(number)) == "agent"
        return self._is_agents[number]

    def parent_of(self, request: Request) -> int | None:
        """The call whose reply it goes on from. Of several, the one with most history in common."""
        if (number := request.settings.get("previous_response_id")) is not None:
            ids = [call.reply.whole.get("id") for call in self.calls]
            return ids.index(self.item(number)) if self.item(number) in ids else None
        own, shared = set(request.history), {}
        for number in self._open_ends():
            call = self.calls[number]
            new = own.difference(call.request.history)
            said = "".join(self.items[each] for each in new if self.is_agents(each))
            is_longer = len(request.history) > len(call.request.history)
            is_repeat = is_longer and len(own) - len(new) == len(set(call.request.history))
            if is_repeat or any(mark in said for mark in call.reply.marks):
                shared[number] = len(own) - len(new), len(call.request.history), number
        return max(shared, key=shared.__getitem__, default=None)

    def packed(self) -> str:
        calls = [
            {"api": call.request.api, "settings": call.request.settings}
            | {"history": _as_ranges(call.request.history), "reply": call.reply.body}
            | {"parent": call.parent, "began": call.began}
            for call in self.calls
        ]
        text = f'{{"items": [{", ".join(self.items)}], "calls": {json.dumps(calls)}}}'
        return base64.b64encode(zstd.compress(text.encode(), level=9)).decode()

    @classmethod
    def unpack(cls, packed: str) -> "Tape":
        unpacker = zstd.ZstdDecompressor()
        try:
            text = unpacker.decompress(base64.b64decode(packed), MOST_BYTES)
            stored = json.loads(text)
        except (ValueError, zstd.ZstdError):
            raise SlipfinderError("its 'tape' is damaged, or past the limit of 512 MB") from None
        items = list(map(json.dumps, stored["items"]))
        return cls(items, [_call(each, len(items)) for each in stored["calls"]])

    def _number(self, item: Any) -> int:
        if (text := json.dumps(item)) not in self._numbers:
            self._numbers[text] = len(self.items)
            self.items.append(text)
        return self._numbers[text]

    def _open_ends(self) -> Iterator[int]:
        parents, recent = {call.parent for call in self.calls}, len(self.calls) - _RECENT
        return (n for n in range(len(self.calls)) if n >= recent or n not in parents)


def _call(stored: Json, items: int) -> Call:
    history = [n for start, stop in stored["history"] for n in range(items)[start:stop]]
    request = Request(stored["api"], stored["settings"], history)
    return Call(request, Reply(stored["api"], stored["reply"]), stored["parent"], stored["began"])


def _as_ranges(numbers: list[int]) -> list[tuple[int, int]]:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return [(run[0], run[-1] + 1) for run in runs]
