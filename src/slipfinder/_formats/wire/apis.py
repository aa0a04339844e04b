"""The providers' APIs: which requests ask a model for a turn, and what each needs."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from slipfinder._files import Json
from slipfinder._formats.wire import events

_ALTERNATIVES = 5


class Api(NamedTuple):
    name: str  # also that of the format which reads its replies
    path: str  # how the URL's path ends, as a pattern
    history: str  # the key of a request's messages
    join: Callable[[list[Json]], Json | None]  # a stream as a whole reply; None if it broke off
    with_logprobs: Callable[[Json], Json]


def _chat_logprobs(request: Json) -> Json:
    if request.get("logprobs"):
        return request
    return request | {"logprobs": True, "top_logprobs": _ALTERNATIVES}


def _responses_logprobs(request: Json) -> Json:
    include, wanted = request.get("include") or [], "message.output_text.logprobs"
    if wanted in include:
        return request
    return request | {"include": [*include, wanted], "top_logprobs": _ALTERNATIVES}


def _gemini_logprobs(request: Json) -> Json:
    config = request.get("generationConfig") or {}
    if config.get("responseLogprobs"):
        return request
    asking = {"responseLogprobs": True, "logprobs": _ALTERNATIVES}
    return request | {"generationConfig": config | asking}


_GEMINI = "(?::generateContent|:streamGenerateContent)"
_ALL = (
    Api("openai", "chat/completions", "messages", events.join_chat, _chat_logprobs),
    Api("openai-responses", "responses", "input", events.join_responses, _responses_logprobs),
    Api("anthropic", "v1/messages", "messages", events.join_blocks, lambda request: request),
    Api("gemini", _GEMINI, "contents", events.join_gemini, _gemini_logprobs),
)
APIS = {api.name: api for api in _ALL}


def api_at(path: str) -> Api | None:
    return next((api for api in _ALL if re.search(f"{api.path}/?$", path)), None)


def history_in(request: Json, api: Api) -> list[Any]:
    history = request.get(api.history) or []
    if isinstance(history, str):
        return [{"role": "user", "content": history}]
    return history if isinstance(history, list) else [history]


def most_written(request: Json) -> int | None:
    """The request's own limit on the tokens of its reply."""
    keys = "max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"
    settings = request | (request.get("generationConfig") or {})
    return next((settings[key] for key in keys if isinstance(settings.get(key), int)), None)


def tokens_used(reply: Json) -> int | None:
    """Those read and written together, if the reply says."""
    usage = reply.get("usage") or reply.get("usageMetadata") or {}
    if total := usage.get("total_tokens") or usage.get("totalTokenCount"):
        return int(total)
    counts = [n for key, n in usage.items() if key.endswith("_tokens") and isinstance(n, int)]
    return sum(counts) or None
