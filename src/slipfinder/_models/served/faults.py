"""What went wrong with one try of a request, from the server's status and its words."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from slipfinder._files import Json
from slipfinder._models.served.transport import HttpReply

_TOO_LONG = re.compile(
    r"context.(?:length|size|window)|too (?:long|large|many tokens)|max_model_len"
    r"|maximum.{0,30}(?:length|tokens)",
    re.IGNORECASE,
)
# What a reasoning model says when its thinking alone passes max_tokens.
_NO_ROOM = re.compile(r"higher max_tokens|max_\w*tokens.{0,40}(?:below minimum|at least|>=)", re.I)
_LEAST_ROOM = 256  # tokens, down to which max_tokens is halved so that a request fits
_OF_OUTPUT = re.compile(r"max_|completion|output|per min", re.IGNORECASE)


class Trouble(Enum):
    UNAUTHORIZED = auto()
    NOT_OFFERED = auto()  # no such endpoint or model
    UNFIT = auto()  # such as a spent quota
    TOO_LONG = auto()
    NO_ROOM = auto()  # max_tokens is too low for any reply
    REFUSED = auto()
    FORBIDDEN = auto()  # by moderation, or for every request
    BUSY = auto()
    BROKEN = auto()  # another try may do
    SLOW = auto()
    UNREACHABLE = auto()


class Failure(NamedTuple):
    cause: Trouble
    said: str
    status: int = 0
    param: str = ""  # the option that the server names
    wait: float = 0  # seconds, that it asks for


def with_less_room(fault: Failure, body: Json) -> Json | None:
    """The request with half its max_tokens, if that may get past the fault."""
    is_about_output = fault.cause is Trouble.TOO_LONG and _OF_OUTPUT.search(fault.said)
    if is_about_output and body["max_tokens"] >= 2 * _LEAST_ROOM:
        return body | {"max_tokens": body["max_tokens"] // 2}
    return None


def fault_in(answer: HttpReply) -> Failure | Json:
    """The fault, or else the answer's object. Some servers put an error in a status of 200."""
    try:
        content = json.loads(answer.text)
    except (ValueError, RecursionError):
        content = None
    if answer.status != 200:
        return _fault(answer.status, content or answer.text[:500], answer.retry_after)
    if not isinstance(content, dict):
        return Failure(Trouble.BROKEN, "its answer is not JSON; does the URL end in /v1?")
    choices = content.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    choice = first if isinstance(first, dict) else {}
    error = content.get("error") or choice.get("error")
    if not (error or choice.get("finish_reason") == "error"):
        return content
    code = error.get("code") if isinstance(error, dict) else None
    return _fault(code if isinstance(code, int) and code >= 400 else 502, {"error": error})


def _fault(status: int, content: Any, retry_after: str = "") -> Failure:
    error = content.get("error") or content if isinstance(content, dict) else content
    param = error.get("param") if isinstance(error, dict) else None
    said = f"status {status}: {error}"
    wait = _seconds(retry_after) if status in (429, 503) else 0
    return Failure(_cause(status, said), said, status, str(param or ""), wait)


def _cause(status: int, said: str) -> Trouble:
    if status in (400, 422) and _NO_ROOM.search(said):
        return Trouble.NO_ROOM
    # One request that is larger than a minute's allowance is a 413 at Groq, and a 429 at OpenAI.
    is_over_allowance = status == 429 and "request too large" in said.lower()
    if status == 413 or is_over_allowance or (status in (400, 422) and _TOO_LONG.search(said)):
        return Trouble.TOO_LONG
    if status == 429:
        return Trouble.UNFIT if "insufficient_quota" in said else Trouble.BUSY
    if status in (404, 405, 501):
        return Trouble.NOT_OFFERED
    if status in (408, 409) or status >= 500:
        return Trouble.BROKEN
    named = {
        400: Trouble.REFUSED,
        422: Trouble.REFUSED,
        401: Trouble.UNAUTHORIZED,
        403: Trouble.FORBIDDEN,
    }
    return named.get(status, Trouble.UNFIT)


def _seconds(retry_after: str) -> float:
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
