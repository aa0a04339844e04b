"""The HTTP server between agents and their providers. It runs in a thread of its own."""

import asyncio
import json
import re
import secrets
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any, NamedTuple, TypeVar

import aiohttp
from aiohttp import web

from slipfinder._errors import SlipfinderError, TokenLimitError
from slipfinder._files import Json
from slipfinder._formats.wire.apis import APIS, Api, api_at
from slipfinder._formats.wire.tape import Reply, Request
from slipfinder._models.meter import Meter
from slipfinder._replay.agent.fresh_values import rewritten
from slipfinder._replay.agent.logprobs import WithoutLogprobs, without_logprobs
from slipfinder._replay.agent.routes import upstreams
from slipfinder._replay.agent.session import Session, Target
from slipfinder._replay.agent.upstream import Upstream

T = TypeVar("T")
_MOST_BYTES = 1 << 27  # of a request
_PATIENCE = 600  # seconds, for a request of our own
_OF_ONE_HOP = {
    *("host", "connection", "keep-alive", "transfer-encoding", "upgrade", "te", "expect"),
    *("content-length", "content-encoding", "accept-encoding", "proxy-authorization"),
}
_HOLDS_A_KEY = re.compile("authorization|api-key", re.IGNORECASE)
_SHORTEST_KEY = 12  # a shorter one, such as "none", is only a placeholder
_OWN_FAULT = (400, 413, 422)  # statuses for which the request is to blame
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, SlipfinderError)


class _Asked(NamedTuple):
    """A call to a model."""

    target: Target
    api: Api
    request: Json
    body: bytes


class Proxy:
    """Each run has a secret path, and nothing else is served."""

    def __init__(self, meter: Meter, asks_logprobs: bool = False) -> None:
        self._upstreams, self._sessions = upstreams(), dict[str, Session]()
        self._under_way: dict[asyncio.Task[Any], Session] = {}
        self._keys: set[str] = set()
        self.has_replied = False
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        self._wait_for(self._start(meter, asks_logprobs))

    def close(self) -> None:
        self._wait_for(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    @contextmanager
    def serving(self, session: Session) -> Iterator[str]:
        """Yield the run's own URL."""
        self._sessions[secret := secrets.token_hex(16)] = session
        try:
            yield f"http://127.0.0.1:{self._port}/{secret}"
        finally:
            del self._sessions[secret]
            self._wait_for(self._settle(session))

    def ask_again(self, target: Target, api: Api, request: Json) -> Reply | None:
        """Send an agent's request once more, with no agent. None if it gets no reply."""
        # With this header, a provider may answer from its memory of the first time.
        headers = [pair for pair in target.headers if pair[0].lower() != "idempotency-key"]
        asked = _Asked(Target(target.url, headers), api, request, json.dumps(request).encode())

        async def ask() -> Reply | None:
            async with self.upstream.reserving(asked.request, asked.body):
                with suppress(aiohttp.ClientError, TimeoutError):
                    async with asyncio.timeout(_PATIENCE):
                        response, _ = await self.upstream.ask(*asked)
                        body = await response.read()
                    return self._reply(asked, body) if response.status == 200 else None
            return None

        return self._wait_for(ask())

    def stop_asking(self) -> None:
        """End all calls that are under way."""
        self._wait_for(self._cancel())

    def without_keys(self, text: str) -> str:
        """An agent can read its own key, and then it is in the conversation."""
        for key in tuple(self._keys):
            text = text.replace(key, "[key]")
        return text

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self, meter: Meter, asks_logprobs: bool) -> None:
        self.upstream = Upstream(meter, asks_logprobs)
        app = web.Application(client_max_size=_MOST_BYTES)
        app.router.add_route("*", "/{secret}/{variable}/{rest:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._port = self._runner.addresses[0][1]

    async def _cancel(self) -> None:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()

    async def _stop(self) -> None:
        await self._cancel()
        await self._runner.cleanup()
        await self.upstream.close()

    async def _settle(self, session: Session) -> None:
        """An agent can end on a stream's last event, just before the stream itself ends."""
        if tasks := [task for task, own in self._under_way.items() if own is session]:
            for task in (await asyncio.wait(tasks, timeout=1))[1]:
                task.cancel()
                session.outages[None] = "a call was still waiting for the provider"

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        session = self._sessions.get(request.match_info["secret"])
        base = self._upstreams.get(request.match_info["variable"])
        if not (session and base) or ".." in request.path.split("/"):
            return _error(404, "slipfinder's proxy serves only the command that it started")
        target = Target(f"{base}/{request.raw_path.split('/', 3)[3]}", _passed_on(request.headers))
        self._note_keys(request)
        task = asyncio.current_task()
        assert task
        self._under_way[task] = session
        try:
            body = await request.read()
            api = api_at(request.path) if request.method == "POST" else None
            if api and (content := _object_in(body)):
                return await self._call(session, _Asked(target, api, content, body), request)
            response = await self.upstream.send(request.method, target, body)
            return (await _relay(response, request))[0]
        except aiohttp.ClientError:
            return _error(502, "slipfinder's proxy could not reach the provider")
        except TokenLimitError as error:
            session.error = error
            return _error(400, str(error))
        finally:
            del self._under_way[task]

    async def _call(self, session: Session, asked: _Asked, to: web.Request) -> web.StreamResponse:
        began, script = next(session.arrivals), session.script
        if session.awaits:
            streams = bool(asked.request.get("stream")) or ":stream" in to.path
            if reply := session.serve(self._interned(session, asked), streams, asked.target, began):
                self.has_replied = True
                return _kept(reply, asked)
        if script and not script.goes_on:
            session.unserved += 1
            return _error(400, "the recording ends here")
        sent = _for_model(asked, script.model) if script and script.model else asked
        async with self.upstream.reserving(sent.request, sent.body):
            try:
                response, is_ours = await self.upstream.ask(*sent)
            except aiohttp.ClientError as error:
                self._failed(
                    session, asked, f"no connection to the provider ({type(error).__name__})"
                )
                raise
            # Note it now: a client may retry on the status alone, and end before this relay does.
            if response.status in _OWN_FAULT:
                session.refused += 1
            elif response.status != 200:
                self._failed(session, asked, f"the provider gave the status {response.status}")
            relayed, body, was_heard = await _relay(response, to, hides_logprobs=is_ours)
            reply = self._reply(sent, body) if response.status == 200 else None
        session.live += 1
        if reply and was_heard:
            session.add(self._interned(session, asked), reply, asked.target, began)
        elif response.status == 200:
            self._failed(session, asked, "the provider gave no whole reply in time")
        return relayed

    def _reply(self, asked: _Asked, body: bytes) -> Reply | None:
        """None if it is broken. Some servers put an error in a status of 200."""
        with suppress(*_UNREADABLE):
            reply = Reply(asked.api.name, body.decode())
            said = reply.body + json.dumps(reply.whole)
            if any(key in said for key in self._keys):  # a stream and logprobs hold it in pieces
                reply = Reply(reply.api, rewritten(without_logprobs(reply.body), self.without_keys))
            self.upstream.count(asked.body, reply)
            self.has_replied = True
            return reply
        return None

    def _failed(self, session: Session, asked: _Asked, how: str) -> None:
        session.outages[session.tape.parent_of(self._interned(session, asked))] = how

    def _interned(self, session: Session, asked: _Asked) -> Request:
        request = asked.request
        if any(key.encode() in asked.body for key in self._keys):
            request = json.loads(self.without_keys(json.dumps(request)))
        return session.tape.intern(request, asked.api)

    def _note_keys(self, request: web.Request) -> None:
        given = [value for name, value in request.headers.items() if _HOLDS_A_KEY.search(name)]
        keys = (value.rpartition(" ")[2] for value in [*given, request.query.get("key", "")])
        self._keys.update(key for key in keys if len(key) >= _SHORTEST_KEY and key.isascii())


async def _relay(
    response: aiohttp.ClientResponse, to: web.Request, hides_logprobs: bool = False
) -> tuple[web.StreamResponse, bytes, bool]:
    """Pass the bytes on as they come. Give them too, and whether the agent was there to hear."""
    relayed = web.StreamResponse(status=response.status, headers=_passed_on(response.headers))
    hider = WithoutLogprobs("event-stream" in response.content_type) if hides_logprobs else None
    if not (hider or "Content-Encoding" in response.headers):
        relayed.content_length = response.content_length
    pieces, was_heard = list[bytes](), False
    try:
        await relayed.prepare(to)
        was_heard = True
        async for piece in response.content.iter_any():
            pieces.append(piece)
            await relayed.write(hider.feed(piece) if hider else piece)
        await relayed.write_eof(hider.feed(b"") if hider else b"")
    except (aiohttp.ClientError, ConnectionError):  # either side broke off, and so must we
        if to.transport:
            to.transport.close()
    finally:
        response.release()
    return relayed, b"".join(pieces), was_heard


def _kept(reply: Reply, asked: _Asked) -> web.Response:
    has_events = not reply.body.lstrip().startswith(("{", "["))
    body = reply.body.encode()
    if b"ogprob" in body and asked.api.with_logprobs(asked.request) is not asked.request:
        hider = WithoutLogprobs(has_events)
        body = hider.feed(body) + hider.feed(b"")
    return web.Response(
        body=body, content_type="text/event-stream" if has_events else "application/json"
    )


def _for_model(asked: _Asked, model: str) -> _Asked:
    """Gemini names the model in the URL."""
    if asked.api is APIS["gemini"]:
        url = re.sub(r"[^/]*(?=:\w*[gG]enerateContent)", lambda _: model, asked.target.url, count=1)
        return asked._replace(target=asked.target._replace(url=url))
    request = asked.request | {"model": model}
    return asked._replace(request=request, body=json.dumps(request).encode())


def _passed_on(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _OF_ONE_HOP]


def _object_in(body: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        return content if isinstance(content := json.loads(body), dict) else None
    return None


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"type": "slipfinder", "message": message}}, status=status)
