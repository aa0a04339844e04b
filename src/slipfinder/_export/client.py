"""Requests to a tracing store, whose key goes nowhere else."""

import base64
import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, clipped, is_web_address

_SECONDS, _LONGEST_WAIT = 30, 120
_BUSY, _RETRIES = (429, 502, 503, 504), 6


class StoreError(SlipfinderError):
    """The store cannot take any annotation."""


class NotThereError(SlipfinderError):
    """The store has no such thing."""


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """A redirect would take the key to a host that nobody named."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Client:
    def __init__(self, url: str, key_names: Sequence[str], home_names: Sequence[str]) -> None:
        """The names are of variables: those with the key, and those that say whose it is."""
        if not is_web_address(url):
            raise StoreError("--url should be like http://localhost:6006, and hold no password")
        self.url, self._key_names, self._home_names = url.rstrip("/"), key_names, home_names
        homes = list(filter(None, map(os.environ.get, home_names)))
        origins = [urlsplit(home)[:2] for home in homes if is_web_address(home)]
        is_home = not homes or urlsplit(url)[:2] in origins
        self.keys = [os.environ.get(name, "").strip() if is_home else "" for name in key_names]
        if not all(key.isascii() and key.isprintable() for key in self.keys):
            raise StoreError(f"${key_names[-1]} holds characters that no key has")

    def ask(self, method: str, path: str, body: Json | None = None, expects: str = "") -> Json:
        """The store's answer, which must have the key that it `expects`."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, self._headers(), method=method)
        text = self._answer(request)
        try:
            answer = json.loads(text or "{}")
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or (expects and expects not in answer):
            raise StoreError(
                f"{self.url}: that is not the store's own answer. Is there a login page in front?"
            )
        return answer

    def _answer(self, request: urllib.request.Request) -> bytes:
        for retry in count():
            try:
                with urllib.request.build_opener(_NoRedirect).open(
                    request, timeout=_SECONDS
                ) as got:
                    return bytes(got.read())
            except urllib.error.HTTPError as error:
                if error.code not in _BUSY or retry == _RETRIES:
                    raise self._refusal(error) from None
                asked = error.headers.get("Retry-After", "")
                time.sleep(min(int(asked) if asked.isdecimal() else 2**retry / 2, _LONGEST_WAIT))
            except (OSError, HTTPException) as error:
                cause = getattr(error, "reason", error)
                raise StoreError(f"{self.url}: no answer ({cause}); is it running?") from None
        raise AssertionError

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if not all(self.keys):
            return headers
        if len(self.keys) == 1:
            return headers | {"Authorization": f"Bearer {self.keys[0]}"}
        pair = base64.b64encode(":".join(self.keys).encode()).decode()
        return headers | {"Authorization": f"Basic {pair}"}

    def _refusal(self, error: urllib.error.HTTPError) -> SlipfinderError:
        if error.code in (401, 403):
            keys = " and ".join(f"${name}" for name in self._key_names)
            homes = " or ".join(f"${name}" for name in self._home_names)
            return StoreError(
                f"{self.url}: it wants a valid key in {keys}. None is sent while {homes} names "
                "another host"
            )
        if 300 <= error.code < 400:
            return StoreError(f"{self.url}: it redirects elsewhere; give that address as --url")
        said = error.read(10_000).decode(errors="replace")
        for secret in filter(None, [self._headers().get("Authorization"), *self.keys]):
            said = said.replace(secret, "[key]")
        kind = NotThereError if error.code in (404, 405, 501) else SlipfinderError
        return kind(f"the store answers {error.code}: {clipped(said, 200)}")
