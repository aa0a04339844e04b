"""Files of requests for a batch service, and of its results, in OpenAI's format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, clipped, write_text
from slipfinder._formats.files.documents import guarded
from slipfinder._formats.files.records import documents_of
from slipfinder._formats.format import holds
from slipfinder._models.base import Passage
from slipfinder._models.cache import Store
from slipfinder._models.meter import TEMPLATE_TOKENS, Meter, most_tokens
from slipfinder._models.prices import Bill
from slipfinder._models.served.endpoint import completion_in
from slipfinder._models.served.faults import Failure, Trouble, fault_in
from slipfinder._models.served.transport import HttpReply

MOST_LINES, MOST_BYTES = 50_000, 200_000_000  # OpenAI's limits on one file
_KEY = re.compile(r"[0-9a-f]{64}")
# The same line would be refused again. After any other fault, it is worth another try as it is.
_LASTING = (Trouble.REFUSED, Trouble.FORBIDDEN, Trouble.TOO_LONG, Trouble.NO_ROOM)


class Most(NamedTuple):
    """The tokens that a request can take."""

    read: int
    written: int

    @property
    def total(self) -> int:
        return self.read + self.written


def most_of(body: Json) -> Most:
    read = sum(most_tokens(message["content"]) for message in body["messages"])
    return Most(read + TEMPLATE_TOKENS, body["max_completion_tokens"])


class Outbox:
    """The requests that wait for a batch service, by their keys."""

    def __init__(self) -> None:
        self.bodies: dict[str, Json] = {}
        self._most = 0  # tokens

    def add(self, key: str, body: Json, limit: float) -> bool:
        """Take a request, unless all of them together could then pass this many tokens."""
        if key not in self.bodies:
            if self._most + most_of(body).total > limit:
                return False
            self._most += most_of(body).total
            self.bodies[key] = body
        return True

    def write(self, path: Path, cache: Path) -> list[Json]:
        """Write as many as fit in one file, and give their bodies."""
        store, lines, written, size = Store(cache, {}), list[str](), list[Json](), 0
        for key, body in self.bodies.items():
            request = {"method": "POST", "url": "/v1/chat/completions", "custom_id": key}
            line = json.dumps(request | {"body": body}) + "\n"
            if len(lines) < MOST_LINES and size + len(line) <= MOST_BYTES:
                options = {name: value for name, value in body.items() if name != "messages"}
                store.put_entry(key, {"sent": options})
                lines.append(line)
                written.append(body)
                size += len(line)
        write_text(path, "".join(lines))
        return written


def bound_of(bodies: list[Json]) -> tuple[int, Bill]:
    """The most tokens that these requests can take, and the bill for so many."""
    bill = Bill()
    for body in bodies:
        bill.add(body["model"], "", *most_of(body))
    return sum(most_of(body).total for body in bodies), bill


def is_our_batch(path: Path, cache: Path) -> bool:
    """Whether the cache knows each line of the file as a request that we wrote."""
    store = Store(cache, {})
    lines = (document.value for document in documents_of(path))
    return all(holds(line, "body") and store.entry(_key_in(line) or "none") for line in lines)


def take_in(path: Path, cache: Path, spent: Meter) -> Iterator[SlipfinderError | None]:
    """Store each result, and add what it cost. For each line, give None, or why it failed."""
    store = Store(cache, {})
    for document in documents_of(path):
        yield guarded(document.place, _take, document.value, store, spent)


def _key_in(line: Any) -> str | None:
    is_ours = holds(line, "custom_id") and _KEY.fullmatch(str(line["custom_id"]))
    return line["custom_id"] if is_ours else None


def _take(line: Any, store: Store, spent: Meter) -> None:
    if isinstance(line, SlipfinderError):
        raise line
    if not ((key := _key_in(line)) and holds(line, "response")):
        raise SlipfinderError("it is no result of a request that --batch-out wrote")
    if isinstance(body := fault_in(_answer_in(line)), Failure):
        if body.cause in _LASTING and "text" not in (entry := store.entry(key)):
            fault = {"cause": body.cause.name, "fault": [clipped(body.said, 500), *body[2:]]}
            store.put_entry(key, entry | fault)
        raise SlipfinderError(f"request {key} failed: {clipped(body.said, 300)}")
    found = completion_in(body)
    spent.add(found.prompt_tokens, found.written)
    spent.bill.add(str(body.get("model")), "", found.prompt_tokens, found.written)
    tokens = tuple(entry.token for entry in found.entries)
    total, finished = found.prompt_tokens + found.written, found.ended in (None, "stop")
    store.put_entry(key, Passage(found.text, tokens, total, found.written, finished)._asdict())


def _answer_in(line: Json) -> HttpReply:
    """A line as the HTTP answer that it stands for. Its own `error` may have no status."""
    response = line["response"] or {}
    body = {"error": line["error"]} if line.get("error") else response.get("body") or {}
    return HttpReply(response.get("status_code", 200), json.dumps(body))
