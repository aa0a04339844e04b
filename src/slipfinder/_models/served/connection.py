"""Requests to an OpenAI-compatible server: what each may cost, and when to try it again."""

import random
import time
import warnings
from collections import Counter
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from slipfinder._errors import (
    FailedError,
    NotOfferedError,
    RefusedError,
    SlipfinderError,
    SlipfinderWarning,
    TooLongError,
    UnfitModelError,
)
from slipfinder._files import Json
from slipfinder._models.meter import TEMPLATE_TOKENS, Meter, most_tokens, usage_in
from slipfinder._models.served.dialect import Dialect
from slipfinder._models.served.faults import Failure, Trouble, fault_in, with_less_room
from slipfinder._models.served.pacing import Pace
from slipfinder._models.served.transport import Transport, UnreachableError
from slipfinder._models.settings import Compute, ServedSettings

T = TypeVar("T")
# Tries after the first. Each slow one may be billed.
_RETRIES = {Trouble.BROKEN: 5, Trouble.UNREACHABLE: 5, Trouble.SLOW: 1, Trouble.BUSY: 15}
_MOST_TRIES = 100  # of one request, whatever the causes
_LONG_WAIT, _LONGEST_WAIT = 120, 3600  # seconds of Retry-After: worth a warning, and too long

_NO_REPLY = {"choices": [{"text": "", "finish_reason": "length"}]}
_ERRORS = {
    Trouble.TOO_LONG: TooLongError,
    Trouble.REFUSED: RefusedError,
    Trouble.NOT_OFFERED: NotOfferedError,
}


class Connection:
    def __init__(
        self, settings: ServedSettings, compute: Compute, meter: Meter, dialect: Dialect
    ) -> None:
        self.settings, self.compute, self.meter = settings, compute, meter
        self.transport, self.pace, self.dialect = (
            Transport(settings),
            Pace(compute.concurrency),
            dialect,
        )
        self._heard = 0  # answers that were not "busy"
        dialect.expect(urlsplit(settings.url).hostname)

    def send(self, body: Json, read: Callable[[Json], T]) -> tuple[T, Json]:
        """Give what `read` makes of the answer, and the body that was finally accepted."""
        failures, heard = Counter[Trouble](), self._heard
        for _ in range(_MOST_TRIES):
            sent = self._as_sent(body)
            if not isinstance(fault := self._try(sent, read), Failure):
                return fault, body
            if self.dialect.learn_from(fault, sent, self.settings.options):
                continue
            if fault.cause is Trouble.NO_ROOM:
                return read(_NO_REPLY), body
            if smaller := with_less_room(fault, body):
                body = smaller
                continue
            if self._heard > heard:  # a busy server that still answers some is worth waiting for
                failures[Trouble.BUSY], heard = 0, self._heard
            was_never_there = fault.cause is Trouble.UNREACHABLE and not self._heard
            if was_never_there or failures[fault.cause] >= _RETRIES.get(fault.cause, 0):
                break
            self._wait(fault, failures[fault.cause])
            failures[fault.cause] += 1
        assert isinstance(fault, Failure)
        raise self._error(fault, body)

    def refusal(self, cause: str, kind: type[SlipfinderError] = UnfitModelError) -> SlipfinderError:
        safe = self.transport.without_key(cause)
        return kind(f"server {self.settings.url}, model '{self.settings.name}': {safe[:500]}")

    def _as_sent(self, body: Json) -> Json:
        return {"model": self.settings.name} | self.dialect.accepted(body) | self.settings.options

    def _try(self, sent: Json, read: Callable[[Json], T]) -> T | Failure:
        most_read = most_tokens(str(sent.get("messages") or sent["prompt"])) + TEMPLATE_TOKENS
        most_written = max(sent.get("max_tokens") or 0, sent.get("max_completion_tokens") or 0)
        seconds = self.compute.seconds_for(most_written)
        with self.pace.turn(), self.meter.reserving(most_read + most_written):
            try:
                answer = self.transport.post(
                    "chat" if "messages" in sent else "text", sent, seconds
                )
            except UnreachableError:
                return Failure(Trouble.UNREACHABLE, "no connection; is it running?")
            except TimeoutError:
                self.meter.add(
                    most_read, most_written, self.settings
                )  # it may be billed all the same
                said = f"no answer in time ({seconds:g} s); raise --timeout, or compute.timeout"
                return Failure(Trouble.SLOW, said)
            except OSError as error:
                return Failure(Trouble.BROKEN, f"the connection broke ({error})")
            if answer.status != 429:
                self._heard += 1
            if isinstance(content := fault_in(answer), Failure):
                return content
            # Where the server does not say, thinking that it hides may have taken all the room.
            used = usage_in(content)
            self.meter.add(used[0] or most_read, used[1] or most_written, self.settings)
        try:
            found = read(content)
        except (LookupError, TypeError, ValueError, AttributeError):
            return Failure(Trouble.BROKEN, f"its answer holds no completion: {content}")
        self.pace.speed_up()
        return found

    def _wait(self, fault: Failure, failures: int) -> None:
        if fault.cause is Trouble.BUSY:
            self.pace.slow_down()
        if fault.wait > _LONGEST_WAIT:
            raise self.refusal(
                f"it asks for a wait of {fault.wait / 3600:.1f} hours; try again then"
            )
        if fault.wait > _LONG_WAIT:
            message = f"the server asks for a wait of {fault.wait:.0f} s; waiting"
            warnings.warn(message, SlipfinderWarning, stacklevel=2)
        backoff = min(0.25 * 2**failures, 60) * random.uniform(0.75, 1)
        with self.pace.turn():  # a request that waits keeps its place from the others
            time.sleep(fault.wait if fault.wait > 0 else backoff)

    def _error(self, fault: Failure, body: Json) -> SlipfinderError:
        """A failure costs only its own record, unless the server fails a trivial request too."""
        if fault.cause is Trouble.UNAUTHORIZED:
            return self.refusal(self.transport.why_unauthorized())
        if fault.cause in _ERRORS:
            return self.refusal(fault.said, _ERRORS[fault.cause])
        if fault.cause not in (Trouble.UNFIT, Trouble.UNREACHABLE) and self._is_sound(body):
            return self.refusal(fault.said, FailedError)
        if fault.cause is Trouble.FORBIDDEN:
            return self.refusal(f"{self.transport.why_unauthorized()} ({fault.said})")
        return self.refusal(fault.said)

    def _is_sound(self, like: Json) -> bool:
        hello = "Say OK."
        chat = {"messages": [{"role": "user", "content": hello}]}
        trivial = (chat if "messages" in like else {"prompt": hello}) | {"max_tokens": 1}
        found = self._try(self._as_sent(trivial), lambda content: content["choices"][0])
        return not isinstance(found, Failure) or found.cause in (Trouble.NO_ROOM, Trouble.REFUSED)
