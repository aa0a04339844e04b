"""One run of an agent, as the proxy sees it: which calls get a kept reply, and which go live."""

import re
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._formats.messages import message_of
from slipfinder._formats.parts import flat
from slipfinder._formats.wire.events import is_stream
from slipfinder._formats.wire.tape import Call, Reply, Request, Tape
from slipfinder._replay.agent.fresh_values import carried_over, compare, replaced


class Target(NamedTuple):
    """Where a call goes. Its headers hold the key, so it is never stored."""

    url: str
    headers: list[tuple[str, str]]


@dataclass(frozen=True)
class Script:
    """The start of an earlier run, to be served again."""

    tape: Tape
    folder: str  # in which that run worked
    kept: int  # calls
    instead: Reply | None = None  # for the call after those
    goes_on: bool = True  # live, once the kept replies run out
    model: str | None = None  # for the live calls, in place of the agent's own

    @property
    def served(self) -> int:
        return self.kept + 1 if self.instead else self.kept

    def reply(self, number: int) -> Reply:
        is_replaced = self.instead and number == self.kept
        return self.instead if self.instead and is_replaced else self.tape.calls[number].reply


@dataclass
class Session:
    script: Script | None
    new_values: dict[str, str]  # for those that a kept reply may hold
    tape: Tape = field(default_factory=Tape)
    targets: list[Target] = field(default_factory=list)  # of each call on the tape
    twins: dict[int, int] = field(default_factory=dict)  # a served call's number in the script
    arrivals: "count[int]" = field(default_factory=count)
    outages: dict[int | None, str] = field(default_factory=dict)  # by the call that they followed
    refused: int = 0  # requests that were at fault themselves, as by being too long
    live: int = 0  # calls that reached a model
    unserved: int = 0  # calls past the end of a script that does not go on
    difference: str = ""  # the first between what the tools gave then and now
    error: SlipfinderError | None = None  # which stops all runs

    def add(self, request: Request, reply: Reply, target: Target, began: int) -> None:
        parent = self.tape.parent_of(request)
        self.outages.pop(parent, None)
        self.tape.calls.append(Call(request, reply, parent, began))
        self.targets.append(target)

    def serve(self, request: Request, streams: bool, target: Target, began: int) -> Reply | None:
        """The kept reply at this request's position, if there is one."""
        assert self.script
        number = self._position(self.script.tape, request)
        if number is None or number >= self.script.served:
            return None
        old, reply = self.script.tape.calls[number], self.script.reply(number)
        if (reply.api, is_stream(reply.body)) != (request.api, streams):
            return None
        self._compare(old, request, number)
        if (body := carried_over(reply.body, self.new_values)) != reply.body:
            reply = Reply(reply.api, body)
        self.twins[len(self.tape.calls)] = number
        self.add(request, reply, target, began)
        return reply

    @property
    def awaits(self) -> int:
        """How many kept replies have not been asked for."""
        return self.script.served - len(self.twins) if self.script else 0

    def _position(self, script: Tape, request: Request) -> int | None:
        """The call that came next in its conversation. Among several, the most similar."""
        parent = self.tape.parent_of(request)
        if parent is not None and parent not in self.twins:
            return None
        before, taken = None if parent is None else self.twins[parent], set(self.twins.values())
        free = [
            n for n, call in enumerate(script.calls) if call.parent == before and n not in taken
        ]
        if len(free) < 2:
            return next(iter(free), None)
        words = _words(self.tape, request)
        others = {number: _words(script, script.calls[number].request) for number in free}
        return max(free, key=lambda n: len(words & others[n]) / max(len(words | others[n]), 1))

    def _compare(self, old: Call, request: Request, number: int) -> None:
        """Learn the new values. A prompt may differ, but what a tool gave may not."""
        assert self.script
        was, now = _news(self.script.tape, old.request), _news(self.tape, request)
        for before, after in zip(was, now, strict=True):
            values, difference = compare(replaced(before, self.new_values), after)
            self.new_values |= values
        if difference and old.parent is not None and not self.difference:
            self.difference = f"before call {number + 1}, {difference}"


def _news(tape: Tape, request: Request) -> tuple[str, str]:
    """The instructions, and what else was said since the model last spoke."""
    messages = [message_of(tape.item(number)) for number in tape.news(request)]
    keys = request.settings.keys() & {"system", "instructions", "systemInstruction"}
    told, said = [flat(tape.item(request.settings[key])) for key in sorted(keys)], list[str]()
    for message in messages:
        (told if message.role == "system" else said).extend(part.text for part in message.parts)
    return "\n".join(told), "\n".join(said)


def _words(tape: Tape, request: Request) -> set[str]:
    numbers = [*tape.news(request), *request.settings.values()]
    return {word for number in numbers for word in re.findall(r"\w+", tape.items[number])}
