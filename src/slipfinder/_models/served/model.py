"""A model behind an OpenAI-compatible server."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from slipfinder._errors import RefusedError, TokenLimitError, UnfitModelError
from slipfinder._files import Json
from slipfinder._models.base import (
    SCORING_TRIAL,
    SERVED_ROOM,
    Generate,
    Model,
    NextToken,
    Passage,
    Prompt,
    Score,
)
from slipfinder._models.meter import Meter
from slipfinder._models.served import echo, prefill
from slipfinder._models.served.connection import Connection
from slipfinder._models.served.dialect import Dialect, response_format
from slipfinder._models.served.endpoint import Endpoint, Entry, Top
from slipfinder._models.served.pacing import side_by_side
from slipfinder._models.served.serving import serving
from slipfinder._models.served.temperature import is_scaled, unscaled
from slipfinder._models.settings import Compute, ServedSettings
from slipfinder._trace.values import Distribution, Partial, Values, following

T = TypeVar("T")
_WHOLE = (None, "stop", "eos", "eos_token", "stop_sequence", "end_turn")  # reasons to end
_ROUNDING = 0.1  # how far two logprobs for one prompt can differ
_USE_COMPLETIONS = "name the model's 'tokenizer', so that its template is rendered here"


class ServedModel(Model):
    room_to_think = SERVED_ROOM

    def __init__(
        self,
        settings: ServedSettings,
        compute: Compute,
        meter: Meter | None = None,
        dialects: dict[object, Dialect] | None = None,
    ) -> None:
        self.settings, self.compute = settings, compute
        known = {} if dialects is None else dialects
        self.dialect = known.setdefault((settings.url, settings.name), Dialect())
        connection = Connection(settings, compute, meter or Meter(), self.dialect)
        self.endpoint = Endpoint(connection, top_k=20)
        self._drops_space = dict[bool, bool]()  # from a token's start, by `chat`; once known fit
        self._asked_again: str | None = None
        self._scales_logprobs: bool | None = None  # by the temperature; None until it is known

    def serving(self) -> Json | None:
        return serving(self.settings)

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        self.endpoint.top_k, self._asked_again = top_k, None

    def next_token(self, requests: Sequence[NextToken]) -> list[Distribution]:
        return _in_order(side_by_side(self._answer, requests, self.compute.concurrency))

    def generate(self, requests: Sequence[Generate]) -> list[Passage]:
        return _in_order(self.as_they_end(requests))

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        return _in_order(self.as_they_end(requests))

    def as_they_end(self, requests: Sequence[Generate | Score]) -> Iterator[tuple[int, Any]]:
        with suppress(RefusedError):  # asked once here, and not by every thread
            any(self._needs_asking_again(each) for each in requests if isinstance(each, Generate))
        return side_by_side(self._answer, requests, self.compute.concurrency)

    def render(self, prompt: Prompt) -> str:
        return self.endpoint.render(prompt)

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        first, second = map(str, values[:2])
        drops_space = self._vetted(prompt.chat)
        begun = prompt.then(f"{first} {second} " * 4 + first)
        top = self.endpoint.next(begun).top
        texts = ((" " if drops_space else "") + text for text, _ in top)
        spaced = (text for text in texts if text and Partial(values, needs_space=True).after(text))
        if next(spaced, " ") != " ":
            return True
        best, logprob = self.endpoint.next(begun.then(" ")).top[0]
        if best == top[0][0] and abs(logprob - top[0][1]) < _ROUNDING:
            raise self.endpoint.refusal(f"it {prefill.TRIMS}; {_USE_COMPLETIONS}")
        return False

    def width(self, characters: int) -> int:
        return self.compute.concurrency  # few chains at once, so that the server's cache holds them

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        return self.endpoint.complete(prompt, False, max_tokens=1).prompt_tokens

    def describe(self) -> Json:
        about = self.settings.model_dump(include={"revision", "parameters", "url"})
        found = {"model": self.settings.name, **about, "device": "server", "engine": "openai"}
        if dropped := self.dialect.dropped:
            found["dropped"] = dropped
        return found | ({"caveats": caveats} if (caveats := self._caveats()) else {})

    def _caveats(self) -> list[str]:
        found = self.dialect.caveats
        if fault := self._asked_again:
            found.append(
                f"The server {fault}, so it was asked again with the kept steps in the message."
                + (
                    " Given the model's tokenizer, it can continue them."
                    if fault == prefill.TRIMS
                    else ""
                )
            )
        return found

    def _answer(self, request: Generate | Score | NextToken) -> Any:
        """The answer, or the refusal that costs only this request."""
        try:
            if isinstance(request, NextToken):
                return self._distribution(request)
            if isinstance(request, Score):
                return echo.score(self.endpoint, request)
            return self._passage(self._continuable(request))
        except (RefusedError, UnfitModelError) as error:
            if request == SCORING_TRIAL and not isinstance(error, TokenLimitError):
                return Passage("", (), 0, refusal=str(error))
            if isinstance(error, UnfitModelError):
                raise
            return error

    def _vetted(self, chat: bool) -> bool:
        """Refuse a server that cannot decode on a scaffold. Gives whether it drops spaces."""
        if chat not in self._drops_space:
            found = []
            for prompt, last in prefill.probes(chat):
                top = self.endpoint.next(prompt).top[:3]
                fitting = (
                    text for text, _ in top if text.strip() and last.startswith(text.strip())
                )
                found.append(next(fitting, ""))
            # SGLang, and older vLLM, drop a SentencePiece token's space. So would a new turn.
            drops = not any(text.startswith(" ") for text in found)
            is_doubtful = drops and all(found) and self.endpoint.is_chat(prompt)
            if not all(found) or (is_doubtful and self._chat_fault == prefill.NEW_TURN):
                cause = f"it {prefill.NEW_TURN}; use vLLM or llama.cpp, or {_USE_COMPLETIONS}"
                raise self.endpoint.refusal(cause)
            self._drops_space[chat] = drops
        return self._drops_space[chat]

    @cached_property
    def _chat_fault(self) -> str | None:
        return prefill.chat_fault(self.endpoint)

    def can_continue(self, prompt: Prompt) -> bool:
        return not (self.endpoint.is_chat(prompt) and self._chat_fault)

    def _needs_asking_again(self, request: Generate) -> bool:
        return bool(request.prompt.prefill) and not self.can_continue(request.prompt)

    def _continuable(self, request: Generate) -> Generate:
        if not self._needs_asking_again(request):
            return request
        self._asked_again = self._chat_fault
        return request._replace(prompt=prefill.asked_again(request.prompt))

    def _own_logprobs(self, request: Generate, entries: list[Entry]) -> list[Entry]:
        """Undo the server's scaling of logprobs by the temperature, if it does that."""
        temperature = request.temperature
        if temperature in (0, 1) or not (request.logprobs and entries and entries[0].top):
            return entries
        if self._scales_logprobs is None:
            plain = self.endpoint.complete(
                request.prompt, True, max_tokens=1, temperature=1
            ).entries
            self._scales_logprobs = is_scaled(
                entries[0].top, plain[0].top if plain else [], temperature
            )
        return [unscaled(e, temperature) for e in entries] if self._scales_logprobs else entries

    def _passage(self, request: Generate) -> Passage:
        prompt, limit, temperature, seed, stop, logprobs, schema, top_p, _ = request
        options: Json = {"max_tokens": limit, "temperature": temperature, "seed": seed}
        options |= {"top_p": top_p} if top_p < 1 else {}
        options |= {"stop": list(stop)} if stop else {}
        if schema and self.endpoint.is_chat(prompt):
            options["response_format"] = response_format(schema)
        found = self.endpoint.complete(prompt, logprobs, **options)
        text, finished = found.text.removeprefix(prompt.prefill), found.ended in _WHOLE
        for mark in stop:  # which the server may have rejected
            text, is_stopped, _ = text.partition(mark)
            finished |= bool(is_stopped)
        tokens = tuple(entry.token for entry in self._own_logprobs(request, found.entries))
        return Passage(text, tokens, found.prompt_tokens + found.written, found.written, finished)

    def _distribution(self, request: NextToken) -> Distribution:
        prompt, partial = request
        top, floor, tokens = self.endpoint.next(prompt)
        if partial.needs_space and self._drops_space.get(prompt.chat):
            top = [(f" {text}", logprob) for text, logprob in top]
        allowed = [(text, logprob) for text, logprob in top if text and partial.after(text)]
        if not allowed and not partial.can_end:
            raise self.endpoint.refusal(
                f"no allowed value is among its top {len(top)} tokens after "
                f"{prompt.prefill[-40:]!r}; raise decode.top_k, or add worked examples"
            )
        seen = {text.removeprefix(" ") for text, _ in allowed}
        unseen = max(0.0, 1 - sum(math.exp(logprob) for _, logprob in top))
        if all(len(piece) < 2 for piece in seen):  # then the missing tokens can be counted
            missing = set(following(partial.values, partial.written)) - seen
            unseen = min(unseen, len(missing) * math.exp(floor))
        return Distribution(*_apart(allowed), *_apart(top), 0.0, math.nan, tokens, unseen)


load = ServedModel


def _in_order(ended: Iterable[tuple[int, T]]) -> list[T]:
    return [answer for _, answer in sorted(ended, key=lambda pair: pair[0])]


def _apart(pairs: Top) -> tuple[tuple[str, ...], Any]:
    return tuple(text for text, _ in pairs), np.array([value for _, value in pairs], np.float32)
