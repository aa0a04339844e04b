"""A model behind an OpenAI-compatible server."""

import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
import openai

from slipfinder._choices import Distribution
from slipfinder._config.models import Compute, ServedSettings
from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._models.base import (
    Generate,
    Inspect,
    NextToken,
    Numbers,
    Passage,
    Prompt,
    Rate,
    Score,
)
from slipfinder._trace import Token
from slipfinder._values import Partial, Values, following

T = TypeVar("T")
_RETRIES = 5  # the client waits as long as Retry-After says, or else backs off
_DRAWS = 20  # a server that happens to draw its end token may send no logprobs for it
_ROUNDING = 0.1  # how far two logprobs for one prompt can differ
_LEAST_KEY = 8  # characters; a shorter key is a placeholder, not a secret to hide


class ServedModel:
    def __init__(
        self, settings: ServedSettings, compute: Compute, top_k: int = 20, all_logits: bool = False
    ) -> None:
        self.settings, self.compute, self.top_k = settings, compute, top_k
        self._key = os.environ.get(settings.key_env, "").strip() or "none"
        self._client = openai.OpenAI(
            base_url=settings.url, api_key=self._key, timeout=compute.timeout, max_retries=_RETRIES
        )
        self._fit_for_chat = set[bool]()

    def restart(self, top_k: int = 20, all_logits: bool = False) -> None:
        self.top_k = top_k

    def next_token(self, requests: Sequence[NextToken]) -> list[Distribution]:
        return self._concurrently(self._distribution, requests)

    def generate(self, requests: Sequence[Generate]) -> list[Passage]:
        return self._concurrently(self._passage, requests)

    def score(self, requests: Sequence[Score]) -> list[Passage]:
        raise SlipfinderError("scoring given text needs a local model, not a server")

    def inspect(self, requests: Sequence[Inspect]) -> list[Numbers]:
        raise SlipfinderError("a probe reads hidden states, so it needs a local model")

    def rate(self, requests: Sequence[Rate]) -> list[Numbers]:
        raise SlipfinderError("a reward model with a head of its own has to be a local model")

    def fits(self, prompt: Prompt) -> bool:
        return True

    def render(self, prompt: Prompt) -> str:
        return prompt.transcript()

    def joins_space(self, values: Values, prompt: Prompt) -> bool:
        first, second = map(str, values[:2])
        self.require(prompt)
        begun = prompt.then(f"{first} {second} " * 4 + first)
        top, _ = self._next(begun)
        spaced = (text for text, _ in top if Partial(values, needs_space=True).after(text) and text)
        if next(spaced, " ") != " ":
            return True
        (best, logprob), *_ = self._next(begun.then(" "))[0]
        if best == top[0][0] and abs(logprob - top[0][1]) < _ROUNDING:
            raise self._refusal(
                "it drops the space at the end of a forced prefix, as some chat templates do; "
                "set prompt.chat to false to use /completions"
            )
        return False

    def width(self, characters: int) -> int:
        return self.compute.concurrency  # few chains at once, so that the server's cache holds them

    def count(self, prompt: Prompt, characters: int | None = None) -> int:
        return self._next(prompt)[1]

    def describe(self) -> Json:
        about = self.settings.model_dump(include={"revision", "parameters", "url"})
        return {"model": self.settings.name, **about, "device": "server", "engine": "openai"}

    def _concurrently(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        pool = ThreadPoolExecutor(self.compute.concurrency)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)

    def require(self, prompt: Prompt) -> None:
        if prompt.chat in self._fit_for_chat:
            return
        start = Prompt.asking("Go on.") if prompt.chat else Prompt.plain("")
        for *words, last in (["one", "two", "three"] * 4, ["red", "green", "blue"] * 4):
            top, _ = self._next(start.then(" ".join(words)))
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
        self._fit_for_chat.add(prompt.chat)

    def _passage(self, request: Generate) -> Passage:
        prompt, limit, temperature, seed, stop, logprobs = request
        options: Json = {"max_tokens": limit, "temperature": temperature, "seed": seed}
        options |= {"stop": list(stop)} if stop else {}
        patience = self.compute.timeout + limit  # a second more for each token
        choice, usage = self._complete(prompt, logprobs, timeout=patience, **options)
        message = choice.get("message") or {}
        text = message.get("content") or choice.get("text") or ""
        if thinking := message.get("reasoning_content") or message.get("reasoning"):
            text = f"<think>{thinking}</think>{text}"
        tokens = tuple(
            Token(name, math.exp(logprob), tuple((t, math.exp(p)) for t, p in top if t != name))
            for name, logprob, top in _logged(choice.get("logprobs") or {})
        )
        return Passage(
            text.removeprefix(prompt.prefill),  # llama.cpp repeats it
            tokens,
            usage.get("total_tokens") or 0,
            usage.get("completion_tokens") or 0,
            choice.get("finish_reason") == "stop",
        )

    def _complete(self, prompt: Prompt, logprobs: bool, **options: Any) -> tuple[Json, Json]:
        """The server's continuation, and its count of tokens."""
        if logprobs:
            chat = {"logprobs": True, "top_logprobs": self.top_k}
            options |= chat if prompt.chat else {"logprobs": self.top_k}
        response = self._send(prompt, options | {"model": self.settings.name})
        try:
            return dict(response["choices"][0]), dict(response.get("usage") or {})
        except (LookupError, TypeError, ValueError):
            raise self._refusal(f"its answer holds no completion: {response}") from None

    def _send(self, prompt: Prompt, options: Json) -> Json:
        try:
            if prompt.chat:
                return self._chat(prompt, options)
            create = self._client.completions.with_raw_response.create
            raw = create(prompt=prompt.paragraphs(), **options)
            return dict(json.loads(raw.text))
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise self._refusal(f"it refuses the key in ${self.settings.key_env}") from None
        except openai.APITimeoutError:
            raise self._refusal("no answer in time; a study can raise compute.timeout") from None
        except openai.APIConnectionError:
            raise self._refusal("no connection; is it running?") from None
        except openai.APIStatusError as error:
            raise self._refusal(f"status {error.status_code}: {error.body}") from None
        except (ValueError, TypeError):
            raise self._refusal("its answer is not JSON; does the URL end in /v1?") from None

    def _chat(self, prompt: Prompt, options: Json) -> Json:
        messages: Any = [{"role": role, "content": text} for role, text in prompt.messages]
        extra: Json = {"chat_template_kwargs": {"enable_thinking": prompt.thinking}}
        if prompt.prefill:  # llama.cpp continues a last assistant message; vLLM has to be told to
            messages.append({"role": "assistant", "content": prompt.prefill})
            extra |= {"continue_final_message": True, "add_generation_prompt": False}
        raw = self._client.chat.completions.with_raw_response.create(
            messages=messages, extra_body=extra, **options
        )
        return dict(json.loads(raw.text))

    def _next(self, prompt: Prompt) -> tuple[list[tuple[str, float]], int]:
        """The likeliest next tokens, best first, and the length of the prompt."""
        for _ in range(_DRAWS):
            # Some servers apply the temperature to their logprobs. At 1, it changes nothing.
            choice, usage = self._complete(prompt, True, max_tokens=1, temperature=1)
            logprobs = choice.get("logprobs") or {}
            if choice.get("finish_reason") != "stop" or any(logprobs.values()):
                break
        try:
            found = _logged(logprobs)[0][2]
            best = {t: float(p) for t, p in sorted(found, key=lambda pair: pair[1]) if p > -9000}
        except (LookupError, TypeError, AttributeError):
            raise self._refusal("it returns no logprobs; use one that does, such as vLLM") from None
        return sorted(best.items(), key=lambda pair: -pair[1]), usage.get("prompt_tokens", 0)

    def _distribution(self, request: NextToken) -> Distribution:
        prompt, partial = request
        top, tokens = self._next(prompt)
        allowed = [(text, logprob) for text, logprob in top if text and partial.after(text)]
        if not allowed and not partial.can_end:
            raise self._refusal(
                f"no allowed value is among its top {len(top)} tokens after "
                f"{prompt.prefill[-40:]!r}; raise decode.top_k, or add worked examples"
            )
        seen = {text.removeprefix(" ") for text, _ in allowed}
        unseen = max(0.0, 1 - sum(math.exp(logprob) for _, logprob in top))
        if all(len(piece) < 2 for piece in seen):  # then the missing tokens can be counted
            missing = set(following(partial.values, partial.written)) - seen
            unseen = min(unseen, len(missing) * math.exp(top[-1][1]))
        return Distribution(*_apart(allowed), *_apart(top), 0.0, math.nan, tokens, unseen)

    def _refusal(self, cause: str) -> SlipfinderError:
        safe = cause.replace(self._key, "[key]") if len(self._key) >= _LEAST_KEY else cause
        settings = self.settings
        return SlipfinderError(f"server {settings.url}, model '{settings.name}': {safe[:500]}")


load = ServedModel


def _logged(logprobs: Json) -> list[tuple[str, float, list[tuple[str, float]]]]:
    """Each token with its logprob and the top tokens, from the chat shape or the legacy one."""
    if entries := logprobs.get("content"):
        tops = ([(t["token"], t["logprob"]) for t in e.get("top_logprobs") or ()] for e in entries)
        return [(e["token"], e["logprob"], top) for e, top in zip(entries, tops, strict=True)]
    columns = (logprobs.get(key) or () for key in ("tokens", "token_logprobs", "top_logprobs"))
    return [(name, p or 0.0, [*(top or {}).items()]) for name, p, top in zip_longest(*columns)]


def _apart(pairs: list[tuple[str, float]]) -> tuple[tuple[str, ...], Any]:
    return tuple(text for text, _ in pairs), np.array([value for _, value in pairs], np.float32)
