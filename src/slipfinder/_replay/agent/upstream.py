"""Calls to the provider: under the token limit, and with logprobs where it gives them."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from slipfinder._files import Json
from slipfinder._formats.wire.apis import Api, most_written, tokens_used
from slipfinder._formats.wire.tape import Reply
from slipfinder._models.meter import Meter
from slipfinder._replay.agent.session import Target

_USUAL_ROOM = 4096  # tokens held back for a reply whose request sets no limit
_ABOUT_LOGPROBS = re.compile(rb"log_?probs", re.IGNORECASE)


class Upstream:
    def __init__(self, meter: Meter, asks_logprobs: bool) -> None:
        self.meter, self._asks_logprobs = meter, asks_logprobs
        self.without_logprobs: set[tuple[str, str]] = set()  # URLs and models that refused them
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=30),  # the agent has its own patience
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Content-Type"),
        )

    async def close(self) -> None:
        await self._client.close()

    async def send(self, method: str, target: Target, body: bytes) -> aiohttp.ClientResponse:
        """It follows no redirect, which could lead to another host."""
        url = urlsplit(target.url)
        return await self._client.request(
            method,
            URL(target.url, encoded=True),
            headers=target.headers,
            data=body or None,
            allow_redirects=False,
            proxy=_proxy_for(url.scheme, url.netloc),
        )

    async def ask(
        self, target: Target, api: Api, request: Json, body: bytes
    ) -> tuple[aiohttp.ClientResponse, bool]:
        """Give the response, and whether we added logprobs to the request."""
        who = target.url.partition("?")[0], str(request.get("model"))
        asks = self._asks_logprobs and who not in self.without_logprobs
        if asks and (asking := api.with_logprobs(request)) is not request:
            response = await self.send("POST", target, json.dumps(asking).encode())
            if response.status == 200:
                return response, True
            if _ABOUT_LOGPROBS.search(await response.read()):
                self.without_logprobs.add(who)
        return await self.send("POST", target, body), False

    @asynccontextmanager
    async def reserving(self, request: Json, body: bytes) -> AsyncIterator[None]:
        """Hold the most that the call can cost. A token has a byte or more."""
        with ExitStack() as held:
            if self.meter.limit is not None:
                most = len(body) + (most_written(request) or _USUAL_ROOM)
                entering = asyncio.to_thread(held.enter_context, self.meter.reserving(most))
                await entering
            yield

    def count(self, body: bytes, reply: Reply) -> None:
        written = sum(len(part.text.encode(errors="replace")) for part in reply.message.parts)
        used = tokens_used(reply.whole)
        self.meter.add(*((used, 0) if used else (len(body), written)))


@cache
def _proxy_for(scheme: str, host: str) -> str | None:
    """The user's own proxy, as the agent's client would have used it."""
    return None if proxy_bypass(host) else getproxies().get(scheme)
