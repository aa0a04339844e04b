"""Take a batch service's results into the cache."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import refuse_if_failed
from slipfinder._formats.files.documents import guarded
from slipfinder._formats.files.records import documents_of
from slipfinder._formats.format import holds
from slipfinder._models.base import Passage
from slipfinder._models.cache import Store
from slipfinder._models.served.endpoint import completion_in
from slipfinder._models.spending import Spending

_KEY = re.compile(r"[0-9a-f]{64}")


def take_in(path: Path, cache: Path, spent: Spending) -> Iterator[SlipfinderError | None]:
    """Store each result, and add what it cost. For each line, give None, or why it failed."""
    store = Store(cache, {})
    for document in documents_of(path):
        yield guarded(document.place, _take, document.value, store, spent)


def _take(line: Any, store: Store, spent: Spending) -> None:
    if isinstance(line, SlipfinderError):
        raise line
    if not (holds(line, "custom_id", "response") and _KEY.fullmatch(str(line["custom_id"]))):
        raise SlipfinderError("it is no result of a request that --batch-out wrote")
    request, response = f"request {line['custom_id']}", line["response"] or {}
    refuse_if_failed(line, request)
    refuse_if_failed(body := response.get("body") or {}, request)
    if (status := response.get("status_code", 200)) != 200:
        raise SlipfinderError(f"{request} failed with status {status}")
    found = completion_in(body)
    spent.add(found.prompt_tokens, found.written)
    spent.bill.add(str(body.get("model")), "", found.prompt_tokens, found.written)
    # One that thought past its limit is stored, so that the next batch asks with a larger limit.
    if not found.text.strip() and found.ended != "length":
        raise SlipfinderError(f"{request} has an empty reply")
    tokens = tuple(entry.token for entry in found.entries)
    total, finished = found.prompt_tokens + found.written, found.ended in (None, "stop")
    store.put_by_key(line["custom_id"], Passage(found.text, tokens, total, found.written, finished))
