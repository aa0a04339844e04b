"""Keep from an agent the logprobs that only we asked for."""

from contextlib import suppress
from typing import Any

from slipfinder._formats.wire.events import edited

_OF_A_CALL = ("args", "input")  # a tool's arguments, which may have any key


class WithoutLogprobs:
    """Takes a body in pieces, and gives back each event as soon as it is whole."""

    def __init__(self, has_events: bool) -> None:
        self._has_events, self._held = has_events, b""

    def feed(self, piece: bytes) -> bytes:
        """An empty piece ends the body."""
        self._held += piece
        end = (
            len(self._held) if not piece else self._held.rfind(b"\n") + 1 if self._has_events else 0
        )
        whole, self._held = self._held[:end], self._held[end:]
        with suppress(ValueError):
            return without_logprobs(whole.decode()).encode()
        return whole


def without_logprobs(body: str) -> str:
    return edited(body, _drop)


def _drop(value: Any) -> None:
    if isinstance(value, dict):
        value.pop("logprobsResult", None)
        if value.get("logprobs"):
            value["logprobs"] = [] if isinstance(value["logprobs"], list) else None
        value = [inner for key, inner in value.items() if key not in _OF_A_CALL]
    for inner in value if isinstance(value, list) else ():
        _drop(inner)
