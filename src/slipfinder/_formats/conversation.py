"""`Conversation`: what every format is read into.

A single reply is a conversation of one message.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from slipfinder._errors import NoTurnError, SlipfinderError
from slipfinder._formats.logprobs import either
from slipfinder._trace.tokens import Logged
from slipfinder._trace.trace import Label, Steps, Trace

Record = Mapping[str, Any]
Role = Literal["agent", "user", "tool", "system"]
# `unread` is content that we cannot read, which leaves a doubt. An `aside` is known to be no
# part of the work, and is only listed. A `break` starts a new turn within a message.
PartKind = Literal["text", "thinking", "call", "result", "unread", "aside", "break"]
Labeller = Callable[[Steps], Label | None]  # a label can be placed only once the steps are cut
OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_length", "limit")


class Part(NamedTuple):
    kind: PartKind
    text: str  # of a call, its arguments; of an unread part or an aside, what it is
    tool: str = ""
    call_id: str = ""
    logprobs: Any = None
    images: tuple[str, ...] = ()  # as URLs, which may hold the data


@dataclass
class Message:
    role: Role
    parts: list[Part]
    name: str = ""  # of its speaker
    id: str = ""
    is_item: bool = False  # a piece of a turn, as the Responses API has them
    tokens: list[Logged] = field(default_factory=list)
    thinking_tokens: list[Logged] = field(default_factory=list)
    ended: str | None = "stop"  # why; None while a stream goes on
    hides_thinking: bool = False
    has_gap: bool = False  # a piece of its stream could not be read
    refusal: str = ""
    index: int | None = None  # in the record's list of messages
    trace_id: str | None = None
    span_id: str | None = None
    raw: Any = field(default=None, compare=False)  # as the record has it, unless it was cut up

    listed: Any = field(default=None, compare=False)  # what an aside stands for in the record
    has_own_id: bool = False  # its format gives one id to all the lines of a turn, and to no other

    def of_kind(self, kind: PartKind) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    def text(self, kind: PartKind = "text") -> str:
        """Its parts of one kind, as paragraphs."""
        return "\n\n".join(filter(None, (part.text.strip() for part in self.of_kind(kind))))

    def spelled(self, kind: PartKind = "text") -> str:
        """Its parts of one kind end to end, as its tokens spell them."""
        return "".join(part.text for part in self.of_kind(kind))

    @property
    def is_cut_off(self) -> bool:
        return self.ended in OUT_OF_TOKENS


class Piece(NamedTuple):
    """How a response, or a piece of one, joins a stream."""

    stream: str = ""  # for pieces that do not carry their response's id
    is_chunk: bool = False  # for certain, so an empty one is only a note
    repeats: bool = False  # it may hold all that came before it
    closes: str = ""  # the stream whose whole text it gives
    never_ends: bool = False  # the format has no end mark


@dataclass
class Conversation:
    messages: list[Message] = field(default_factory=list)
    id: str = ""
    sample: int = 0  # among several answers of one record
    model: str = ""
    problem: str = ""
    group: str = ""
    tools: Any = None
    is_stored_run: bool = False  # its format says that it is a run, though no tool be called
    passed: bool | None = None
    label: Labeller | None = None
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    how_to_ask: str = ""  # for logprobs; only a model's response has this
    lacks: str = "it has no logprobs"
    piece: Piece | None = None
    echo: str = ""  # a prompt that the response may repeat
    prefill: str = ""
    trace: Trace | None = None  # in place of messages, where the record gives the steps itself

    @property
    def replies(self) -> list[Message]:
        return [message for message in self.messages if message.role == "agent"]

    @property
    def is_run(self) -> bool:
        """A lone response that calls a tool is none, since nothing shows what came of the call."""
        kinds = ("result",) if self.how_to_ask else ("call", "result")
        uses_tools = any(part.kind in kinds for each in self.messages for part in each.parts)
        speakers = {message.name for message in self.replies} - {""}
        return bool(self.replies) and (self.is_stored_run or uses_tools or len(speakers) > 1)

    @property
    def length(self) -> int | None:
        """That of the record's own list of messages, if it has one."""
        return max((m.index + 1 for m in self.messages if m.index is not None), default=None)

    def listed(self, kind: PartKind) -> list[str]:
        """Its unread parts or its asides, each named once."""
        counts = Counter(part.text for each in self.messages for part in each.of_kind(kind))
        return [what if n == 1 else f"{what} ({n:,} times)" for what, n in counts.items()]


def aside(*left_out: str, kind: PartKind = "aside", raw: Any = None) -> Message:
    """A message that only names what is in no step and no context."""
    return Message("system", [Part(kind, what) for what in left_out], listed=raw)


def response(
    record: Record, how_to_ask: str, message: Message, sample: int = 0, **piece: Any
) -> Conversation:
    """A model's response, under the id and the model's name that the record gives."""
    name = either(record, "id", "responseId", "response_id", "request_id")
    model = either(record, "model", "modelVersion", "model_version", "model_name")
    about = str(name or ""), sample, str(model or "")
    return Conversation([message], *about, how_to_ask=how_to_ask, piece=Piece(**piece))


def said(text: str, **about: Any) -> Message:
    """What a model wrote, as plain text."""
    return Message("agent", [Part("text", text)], **about)


def ending(reason: Any) -> str | None:
    """Why a reply ended, in lower case. An SDK may give it as an enum."""
    return str(getattr(reason, "value", reason)).strip().lower() if reason else None


def error_text(error: Any) -> str:
    return str(error.get("message", error) if isinstance(error, Mapping) else error)[:300]


def no_turn(error: Any = None) -> NoTurnError:
    why = f" ({error_text(error)})" if error else ""
    return NoTurnError(f"its conversation holds no reply of a model{why}")


def refuse_if_failed(record: Record, request: str = "the request") -> None:
    if record.get("error") or record.get("type") == "error":
        raise SlipfinderError(f"{request} failed: {error_text(record.get('error') or record)}")
