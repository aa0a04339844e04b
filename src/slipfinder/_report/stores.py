"""Send verdicts back to a tracing store, each onto its suspect's own span."""

import base64
import json
import os
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, clipped, digest
from slipfinder._formats.verdicts import Verdict
from slipfinder._trace.trace import Source

_NAME, _SECONDS = "slipfinder", 30


class StoreError(SlipfinderError):
    """The store cannot take any annotation."""


class Store(NamedTuple):
    path: str
    body: Callable[[Verdict, Source], Json]
    keys: tuple[str, ...]  # the variables that hold its key
    homes: tuple[str, ...]  # those that may say which host the key is for


def _explanation(found: Verdict) -> str:
    said = "no step needs redoing" if found.verdict == "clean" else f"step {found.suspect}"
    kind = f" ({found.category})" if found.category else ""
    fix = f"Fix: {found.fix}" if found.fix else ""
    return " ".join(filter(None, [f"{found.verdict}: {said}{kind}.", found.reason, fix]))


def _for_phoenix(found: Verdict, source: Source) -> Json:
    """Phoenix updates an annotation that has the same span, name and identifier."""
    result = {"label": found.verdict, "score": found.chance, "explanation": _explanation(found)}
    about = {"span_id": source.span_id, "name": _NAME, "identifier": _NAME}
    return {"data": [{**about, "annotator_kind": "CODE", "result": result}]}


def _for_langfuse(found: Verdict, source: Source) -> Json:
    """Langfuse updates a score that has the same id."""
    return {
        "id": digest([_NAME, source.trace_id, found.id])[:32],
        "traceId": source.trace_id,
        "observationId": source.span_id,
        "name": _NAME,
        "dataType": "CATEGORICAL",
        "value": found.verdict,
        "comment": _explanation(found),
    }


STORES = {
    "phoenix": Store(
        "/v1/span_annotations?sync=true",
        _for_phoenix,
        ("PHOENIX_API_KEY",),
        ("PHOENIX_BASE_URL", "PHOENIX_COLLECTOR_ENDPOINT"),
    ),
    "langfuse": Store(
        "/api/public/scores",
        _for_langfuse,
        ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY"),
        ("LANGFUSE_BASE_URL", "LANGFUSE_HOST"),
    ),
}


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """A redirect would take the key to a host that nobody named."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Sender:
    def __init__(self, store: Store, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise StoreError("--url should start with http:// or https://, and hold no password")
        self.store, self.url = store, url.rstrip("/")
        homes = [urlsplit(os.environ[name]) for name in store.homes if os.environ.get(name)]
        is_home = not homes or parts[:2] in (home[:2] for home in homes)
        self.keys = [os.environ.get(name, "").strip() if is_home else "" for name in store.keys]
        if not all(key.isascii() and key.isprintable() for key in self.keys):
            raise StoreError(f"${store.keys[-1]} holds characters that no key has")

    def send(self, found: Verdict, source: Source) -> None:
        body = json.dumps(self.store.body(found, source)).encode()
        request = urllib.request.Request(self.url + self.store.path, body, self._headers())
        try:
            urllib.request.build_opener(_NoRedirect).open(request, timeout=_SECONDS).close()
        except urllib.error.HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise StoreError(f"{self.url}: no answer ({cause}); is the store running?") from None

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
            keys = " and ".join(f"${name}" for name in self.store.keys)
            homes = " or ".join(f"${name}" for name in self.store.homes)
            return StoreError(
                f"{self.url}: it wants a valid key in {keys}. None is sent while {homes} names "
                "another host"
            )
        if 300 <= error.code < 400:
            return StoreError(f"{self.url}: it redirects elsewhere; give that address as --url")
        said = error.read(10_000).decode(errors="replace")
        for secret in filter(None, [self._headers().get("Authorization"), *self.keys]):
            said = said.replace(secret, "[key]")
        return SlipfinderError(f"the store answers {error.code}: {clipped(said, 200)}")
