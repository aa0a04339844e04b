"""Harbor's trajectories (ATIF), which may embed those of subagents or point to other files."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from slipfinder._formats.conversation import Conversation, Message, Record, aside
from slipfinder._formats.format import Format
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import message_of


def _read(trajectory: Record) -> list[Conversation]:
    tools = (trajectory.get("agent") or {}).get("tool_definitions")
    return [Conversation([*messages_in(trajectory)], tools=tools, is_stored_run=True)]


def messages_in(trajectory: Record, host: int | None = None) -> Iterator[Message]:
    """`host` is the index of the step that an embedded trajectory belongs to."""
    embedded = {_id(each): each for each in trajectory.get("subagent_trajectories") or ()}
    name = str((trajectory.get("agent") or {}).get("name") or "")
    for index, step in enumerate(trajectory["steps"]):
        message = message_of(step, index if host is None else host)
        if step.get("is_copied_context") and host is not None:  # its parent has it already
            continue
        if message.role == "agent":
            message.name = message.name or name
            if step.get("is_copied_context"):  # a turn of an earlier trajectory
                message.role = "system"
        if references := _references(step):
            yield from _around(message, [*_delegated(references, embedded, message.index)])
        else:
            yield message
    yield aside(*("a subagent's run that no step refers to" for _ in embedded), kind="unread")
    if rest := trajectory.get("continued_trajectory_ref"):
        yield aside(f"the rest of the run, in {rest}", kind="unread")


def _id(trajectory: Record) -> Any:
    return either(trajectory, "trajectory_id", "session_id")


def _references(step: Record) -> list[Record]:
    results = (step.get("observation") or {}).get("results") or ()
    return [each for result in results for each in result.get("subagent_trajectory_ref") or ()]


def _delegated(
    references: list[Record], embedded: dict[Any, Record], host: int | None
) -> Iterator[Message]:
    """Take each run that is read out of `embedded`, which leaves those that no step refers to."""
    for reference in references:
        if trajectory := embedded.pop(_id(reference), None):
            yield from messages_in(trajectory, host)
        else:
            named = reference.get("trajectory_path") or _id(reference)
            yield aside(f"a subagent's run: {named}", kind="unread")


def _around(message: Message, delegated: list[Message]) -> list[Message]:
    """Subagents work after the call and before its result."""
    tools = {call.call_id: call.tool for call in message.of_kind("call")}
    results = [
        result._replace(tool=tools.get(result.call_id, ""))
        for result in message.of_kind("result")
        if result.text
    ]
    own = [part for part in message.parts if part.kind != "result"]
    return [replace(message, parts=own), *delegated, Message("tool", results)]


FORMATS = [
    Format("atif", lambda record: str(record.get("schema_version")).startswith("ATIF"), _read)
]
