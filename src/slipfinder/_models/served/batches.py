"""A model whose requests go out as the lines of a batch file, in OpenAI's format."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from slipfinder._errors import PendingError, RefusedError, TooLongError, UnfitModelError
from slipfinder._files import Json, digest
from slipfinder._models.base import SERVED_ROOM, Generate, Model, Passage, Score
from slipfinder._models.cache import Store, as_passage
from slipfinder._models.meter import Meter
from slipfinder._models.served.batch_files import Outbox, most_of
from slipfinder._models.served.dialect import Dialect, response_format
from slipfinder._models.served.faults import Failure, Trouble, with_less_room
from slipfinder._models.served.prefill import asked_again
from slipfinder._models.settings import ServedSettings

_ALTERNATIVES = 5  # which every provider that has logprobs allows


class BatchModel(Model):
    """Answers from the cache alone. A request that it lacks goes into the outbox."""

    room_to_think = SERVED_ROOM

    def __init__(
        self, settings: ServedSettings, store: Store, outbox: Outbox, meter: Meter
    ) -> None:
        self._settings, self._store = settings, store
        self._outbox, self._meter = outbox, meter
        self._dialect = Dialect()
        self._dialect.rejected.add("max_tokens")  # reasoning models take only its newer name

    def generate(self, requests: Sequence[Generate]) -> list[Any]:
        return list(map(self._answer, requests))

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        return [Passage("", (), 0, refusal="a batch cannot score a text")] * len(requests)

    def next_token(self, requests: Sequence[Any]) -> Any:
        raise UnfitModelError(
            "a batch can only write replies, as the checks 'critic' and 'opinion' need"
        )

    inspect = rate = next_token

    def describe(self) -> Json:
        return {"model": self._settings.name}

    def _answer(self, request: Generate) -> Passage | RefusedError:
        if request.prompt.prefill and request.temperature:
            raise UnfitModelError("a batch service cannot go on from kept steps; give a server")
        if known := self._store.get(request):
            self._meter.reused += 1
            return known
        return self._after_its_tries(request)

    def _after_its_tries(self, request: Generate) -> Passage | RefusedError:
        """Go through what came of each earlier line for it, as a live request is tried again."""
        first, body = self._store.batch_key(request), self._body(request)
        for attempt in count():
            key = digest([first, attempt]) if attempt else first
            entry = self._store.entry(key)
            if "text" in entry:  # even a poor reply, so that the next batch holds the second try
                self._meter.reused += 1
                self._store.put(request, passage := as_passage(entry))
                return passage
            if "fault" not in entry:
                break
            fault = Failure(Trouble[entry["cause"]], *entry["fault"])
            sent = {"messages": [], **entry.get("sent", self._dialect.accepted(body))}
            if self._dialect.learn_from(fault, sent, self._settings.options):
                continue
            if fault.cause is Trouble.NO_ROOM:
                return Passage("", (), 0, finished=False)
            if not (smaller := with_less_room(fault, body)):
                kind = TooLongError if fault.cause is Trouble.TOO_LONG else RefusedError
                return kind(f"the batch service refused it: {fault.said}")
            body = smaller
        sent = (
            {"model": self._settings.name} | self._dialect.accepted(body) | self._settings.options
        )
        if not self._outbox.add(key, sent, self._meter.left):
            return self._meter.refusal(most_of(sent).total)
        return PendingError("the cache lacks some replies, which --batch-out writes as requests")

    def _body(self, request: Generate) -> Json:
        """Only what nearly every provider takes, since a refusal costs a whole round."""
        prompt = asked_again(request.prompt) if request.prompt.prefill else request.prompt
        messages = [{"role": role, "content": text} for role, text in prompt.messages]
        body: Json = {"messages": messages, "max_tokens": request.limit}
        if request.schema:
            body["response_format"] = response_format(request.schema)
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
        return body
