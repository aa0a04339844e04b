"""A model whose requests go out as the lines of a batch file, in OpenAI's format."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slipfinder._errors import PendingError, UnfitModelError
from slipfinder._files import Json, write_text
from slipfinder._models.base import SERVED_ROOM, Generate, Model, Passage, Prompt, Score
from slipfinder._models.cache import Store
from slipfinder._models.prices import Bill
from slipfinder._models.settings import ServedSettings
from slipfinder._models.spending import Spending, most_tokens
from slipfinder._trace.values import Values

_ALTERNATIVES = 5  # which every provider that has logprobs allows


class BatchModel(Model):
    """Answers from the cache alone. A request that it lacks joins `waiting`, by its key."""

    room_to_think = SERVED_ROOM

    def __init__(
        self, settings: ServedSettings, store: Store, waiting: dict[str, Json], spending: Spending
    ) -> None:
        self._settings, self._store, self._waiting, self._spending = (
            settings,
            store,
            waiting,
            spending,
        )

    def generate(self, requests: Sequence[Generate]) -> list[Any]:
        return list(map(self._answer, requests))

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        return [Passage("", (), 0, refusal="a batch cannot score a text")] * len(requests)

    def next_token(self, requests: Sequence[Any]) -> Any:
        raise UnfitModelError(
            "a batch can only write replies, as the checks 'critic' and 'opinion' need"
        )

    inspect = rate = next_token

    def render(self, prompt: Prompt) -> str:
        return prompt.transcript()

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        return most_tokens(self.render(prompt)[:characters])

    def fits(self, prompt: Prompt) -> bool:
        return True

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        return False

    def width(self, characters: int) -> int:
        return 64

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        pass

    def describe(self) -> Json:
        return {"model": self._settings.name}

    def _answer(self, request: Generate) -> Passage | PendingError:
        if request.prompt.prefill:
            raise UnfitModelError("a batch service cannot go on from kept steps; give a server")
        if known := self._store.get(request):
            self._spending.reused += 1
            return known
        self._waiting[self._store.batch_key(request)] = self._body(request)
        return PendingError("the cache lacks some replies, which --batch-out writes as requests")

    def _body(self, request: Generate) -> Json:
        """Only what every provider takes, since a batch cannot be tried again without an option."""
        messages = [{"role": role, "content": text} for role, text in request.prompt.messages]
        body: Json = {"model": self._settings.name, "messages": messages}
        body["max_completion_tokens"] = request.limit
        if request.schema:
            form = {"name": "reply", "strict": True, "schema": json.loads(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
        return body | self._settings.options


def write_batch(path: Path, waiting: dict[str, Json]) -> None:
    sent = {"method": "POST", "url": "/v1/chat/completions"}
    lines = (json.dumps({**sent, "custom_id": key, "body": body}) for key, body in waiting.items())
    write_text(path, "".join(f"{line}\n" for line in lines))


def bound_of(waiting: dict[str, Json]) -> tuple[int, Bill]:
    """The most tokens that these requests can take, and the bill for so many."""
    total, bill = 0, Bill()
    for body in waiting.values():
        read = sum(most_tokens(message["content"]) for message in body["messages"])
        written = body["max_completion_tokens"]
        total += read + written
        bill.add(body["model"], "", read, written)
    return total, bill
