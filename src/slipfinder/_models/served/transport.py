"""One HTTP exchange with a server: which key it gets, and how long its answer may take."""

import os
import time
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._models.settings import ServedSettings

_OPENAI = "https://api.openai.com"
_OPENAI_KEY = "OPENAI_API_KEY"
# All that another host is sent. The client adds whatever it finds in OPENAI_* variables.
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length"}
_PLAIN_HEADERS |= {"connection", "user-agent", "x-stainless-raw-response"}
_LEAST_KEY = 8  # characters; a shorter key is a placeholder, not a secret to hide
_MOST_BYTES = 1 << 28
_LIST_SECONDS = 10


class HttpReply(NamedTuple):
    status: int
    text: str
    retry_after: str = ""


class UnreachableError(OSError):
    """No connection was made, so the server saw no request."""


class Transport:
    def __init__(self, settings: ServedSettings) -> None:
        self._url, _, version = settings.url.partition("?api-version=")
        self._query = {"api-version": version} if version else {}
        homes = _OPENAI, os.environ.get("OPENAI_BASE_URL", "")
        self._is_home = _origin(self._url) in map(_origin, homes)
        self.key_env = settings.key_env or (_OPENAI_KEY if self._is_home else None)
        self._key = os.environ.get(self.key_env or "", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SlipfinderError(f"${self.key_env} holds characters that no key has")

    def post(self, path: str, body: Json, seconds: float) -> HttpReply:
        """Raise TimeoutError or another OSError where no whole answer comes."""
        client = self._client.with_streaming_response
        options: Any = {"model": body["model"], "extra_body": body, "timeout": seconds}
        if path == "chat":
            call = client.chat.completions.create(messages=body["messages"], **options)
        else:
            call = client.completions.create(prompt=body["prompt"], **options)
        return _answer(call, seconds)

    def models(self) -> HttpReply:
        call = self._client.with_streaming_response.models.list(timeout=_LIST_SECONDS)
        return _answer(call, _LIST_SECONDS)

    def why_unauthorized(self) -> str:
        if not self.key_env:
            return (
                f"it wants a key, and none was sent, since ${_OPENAI_KEY} goes only to OpenAI or "
                "to $OPENAI_BASE_URL; name the key's variable with --key-env, or with key_env"
            )
        if not self._key:
            return f"it wants a key, and ${self.key_env} is not set"
        return f"it refuses the key in ${self.key_env}"

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _LEAST_KEY else text

    @cached_property
    def _client(self) -> openai.OpenAI:
        # A redirect would take the headers to a host that nobody named.
        hooks = {"request": [self._set_headers]}
        http = openai.DefaultHttpxClient(event_hooks=hooks, follow_redirects=False)
        return openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            default_query=self._query,
            max_retries=0,
            http_client=http,
        )

    def _set_headers(self, request: Any) -> None:
        if not self._is_home:
            for name in set(request.headers) - _PLAIN_HEADERS:
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
            if self._query:  # Azure's deployments read this one
                request.headers["api-key"] = self._key


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc


def _answer(call: AbstractContextManager[Any], seconds: float) -> HttpReply:
    """The client's timeout is for each read, so a reply that drips needs a deadline of its own."""
    deadline, content = time.monotonic() + seconds, bytearray()
    try:
        with call as response:
            for piece in response.iter_bytes():
                content += piece
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(content) > _MOST_BYTES:
                    raise ConnectionError("its answer is past the limit of 256 MB")
    except openai.APIStatusError as error:
        failed = error.response
        return HttpReply(failed.status_code, failed.text, failed.headers.get("retry-after", ""))
    except OSError:
        raise
    except Exception as error:  # the client passes on the errors of its HTTP library too
        cause = type(error.__cause__ if isinstance(error, openai.APIError) else error).__name__
        if cause.startswith(("Connect", "Proxy")):
            raise UnreachableError from None
        raise TimeoutError if "Timeout" in cause else ConnectionError(cause) from None
    return HttpReply(200, content.decode(errors="replace"))
