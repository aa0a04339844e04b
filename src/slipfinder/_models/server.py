"""A model behind an OpenAI-compatible server."""

import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

import numpy as np
import openai

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._models.base import Draft, Message, Query, Reading
from slipfinder._values import Partial, Values, following

T = TypeVar("T")
# Only the server has the chat template. So a chat prompt is its messages as JSON between two of
# these marks, and what follows them is the start of the reply.
_MARK = "\0"
_RETRIES = 5  # the client waits as long as Retry-After says, or else backs off
_DRAWS = 20  # a server that happens to draw its end token may send no logprobs for it
_ROUNDING = 0.1  # how far two logprobs for one prompt can differ
_LEAST_KEY = 8  # characters; a shorter key is a placeholder, not a secret to hide


class ServedModel:
    def __init__(
        self,
        name: str,
        url: str,
        revision: str | None = None,
        key_env: str = "OPENAI_API_KEY",
        parameters: float | None = None,
        concurrency: int = 8,
        timeout: float = 60,
        top_k: int = 20,
        all_logits: Literal[False] = False,
    ) -> None:
        self.name, self.url, self.top_k, self.concurrency = name, url, top_k, concurrency
        self._about = {"model": name, "revision": revision, "parameters": parameters, "url": url}
        self._key_env, self._key = key_env, os.environ.get(key_env, "").strip() or "none"
        self._client = openai.OpenAI(
            base_url=url, api_key=self._key, timeout=timeout, max_retries=_RETRIES
        )
        self._timeout, self._checked = timeout, set[bool]()

    def chat(self, messages: Sequence[Message]) -> str:
        return f"{_MARK}{json.dumps(list(messages))}{_MARK}"

    def joins_space(self, values: Values, opening: str) -> bool:
        first, second = map(str, values[:2])
        self.check(opening)
        begun = opening + f"{first} {second} " * 4 + first
        top, _ = self._next(begun)
        spaced = (text for text, _ in top if Partial(values, needs_space=True).after(text) and text)
        if next(spaced, " ") != " ":
            return True
        (best, logprob), *_ = self._next(begun + " ")[0]
        if best == top[0][0] and abs(logprob - top[0][1]) < _ROUNDING:
            raise self._refusal(
                "it drops the space at the end of a forced prefix, as some chat templates do; "
                "set prompt.chat to false to use /completions"
            )
        return False

    def width(self, characters: int) -> int:
        return self.concurrency  # few chains at once, so that the server's cache holds them

    def count(self, text: str) -> int:
        if text.startswith(_MARK) and text.count(_MARK) == 1:  # cut inside the last message
            text += '"}]' + _MARK
        return self._next(text)[1]

    def read(self, queries: Sequence[Query]) -> list[Reading]:
        return self.concurrently(self._read, queries)

    def describe(self) -> Json:
        return self._about | {"device": "server", "engine": "openai"}

    def concurrently(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)

    def check(self, opening: str) -> None:
        """Refuse a server that would give wrong confidences without an error."""
        if (is_chat := opening.startswith(_MARK)) in self._checked:
            return
        start = self.chat([{"role": "user", "content": "Go on."}]) if is_chat else ""
        for *words, last in (["one", "two", "three"] * 4, ["red", "green", "blue"] * 4):
            top, _ = self._next(start + " ".join(words))
            if len(top) < 2 or not any(logprob for _, logprob in top):
                raise self._refusal(
                    "its logprobs are all 0 or have no alternatives; turn off speculative "
                    "decoding, and allow top_logprobs"
                )
            if not any(text.strip() and f" {last}".startswith(text) for text, _ in top[:3]):
                raise self._refusal(
                    "it does not continue a forced prefix, but starts a new turn; use vLLM or "
                    "llama.cpp, or set prompt.chat to false to use /completions"
                )
        self._checked.add(is_chat)

    def write(self, prompt: str, seed: int, temperature: float, limit: int) -> Draft:
        patience = self._timeout + limit  # a second more for each token
        choice, usage = self._complete(
            prompt, max_tokens=limit, temperature=temperature, seed=seed, timeout=patience
        )
        text = (choice.get("message") or {}).get("content") or choice.get("text") or ""
        text = text.removeprefix(prompt.rpartition(_MARK)[2])  # llama.cpp repeats the prefill
        return Draft(text, choice.get("finish_reason") == "stop", usage.get("completion_tokens", 0))

    def _complete(self, text: str, **options: Any) -> tuple[Json, Json]:
        """The server's continuation of `text`, with logprobs, and its count of tokens."""
        response = self._send(text, options)
        try:
            return dict(response["choices"][0]), dict(response.get("usage") or {})
        except (LookupError, TypeError, ValueError):
            raise self._refusal(f"its answer holds no completion: {response}") from None

    def _send(self, text: str, options: Json) -> Json:
        try:
            if text.startswith(_MARK):
                return self._chat(text, options)
            create = self._client.completions.with_raw_response.create
            raw = create(model=self.name, prompt=text, logprobs=self.top_k, **options)
            return dict(json.loads(raw.text))
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise self._refusal(f"it refuses the key in ${self._key_env}") from None
        except openai.APITimeoutError:
            raise self._refusal("no answer in time; a study can raise compute.timeout") from None
        except openai.APIConnectionError:
            raise self._refusal("no connection; is it running?") from None
        except openai.APIStatusError as error:
            raise self._refusal(f"status {error.status_code}: {error.body}") from None
        except (ValueError, TypeError):
            raise self._refusal("its answer is not JSON; does the URL end in /v1?") from None

    def _chat(self, text: str, options: Json) -> Json:
        _, encoded, prefill = text.split(_MARK, 2)
        messages = json.loads(encoded)
        extra: Json = {"chat_template_kwargs": {"enable_thinking": False}}
        if prefill:  # llama.cpp continues a last assistant message; vLLM has to be told to
            messages.append({"role": "assistant", "content": prefill})
            extra |= {"continue_final_message": True, "add_generation_prompt": False}
        raw = self._client.chat.completions.with_raw_response.create(
            model=self.name,
            messages=messages,
            logprobs=True,
            top_logprobs=self.top_k,
            extra_body=extra,
            **options,
        )
        return dict(json.loads(raw.text))

    def _next(self, text: str) -> tuple[list[tuple[str, float]], int]:
        """The likeliest next tokens, best first, and the length of the prompt."""
        for _ in range(_DRAWS):
            # Some servers apply the temperature to their logprobs. At 1, it changes nothing.
            choice, usage = self._complete(text, max_tokens=1, temperature=1)
            logprobs = choice.get("logprobs") or {}
            if choice.get("finish_reason") != "stop" or any(logprobs.values()):
                break
        try:
            if logprobs.get("content"):
                found = [(t["token"], t["logprob"]) for t in logprobs["content"][0]["top_logprobs"]]
            else:
                found = list(logprobs["top_logprobs"][0].items())
            best = {t: float(p) for t, p in sorted(found, key=lambda pair: pair[1]) if p > -9000}
        except (LookupError, TypeError, AttributeError):
            raise self._refusal("it returns no logprobs; use one that does, such as vLLM") from None
        return sorted(best.items(), key=lambda pair: -pair[1]), usage.get("prompt_tokens", 0)

    def _read(self, query: Query) -> Reading:
        top, tokens = self._next(query.text)
        allowed = [(text, logprob) for text, logprob in top if text and query.partial.after(text)]
        if not allowed and not query.partial.can_end:
            raise self._refusal(
                f"no allowed value is among its top {len(top)} tokens after {query.text[-40:]!r}; "
                "raise decode.top_k, or add worked examples"
            )
        seen = {text.removeprefix(" ") for text, _ in allowed}
        unseen = max(0.0, 1 - sum(math.exp(logprob) for _, logprob in top))
        if all(len(piece) < 2 for piece in seen):  # then the missing tokens can be counted
            missing = set(following(query.partial.values, query.partial.written)) - seen
            unseen = min(unseen, len(missing) * math.exp(top[-1][1]))
        return Reading(*_apart(allowed), *_apart(top), 0.0, math.nan, tokens, unseen)

    def _refusal(self, cause: str) -> SlipfinderError:
        safe = cause.replace(self._key, "[key]") if len(self._key) >= _LEAST_KEY else cause
        return SlipfinderError(f"server {self.url}, model '{self.name}': {safe[:500]}")


def _apart(pairs: list[tuple[str, float]]) -> tuple[tuple[str, ...], Any]:
    return tuple(text for text, _ in pairs), np.array([value for _, value in pairs], np.float32)
