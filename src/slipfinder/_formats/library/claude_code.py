"""Claude Code's transcripts and its stream of JSON, and the sessions of pi."""

from collections.abc import Iterator, Mapping
from typing import Any

from slipfinder._formats.conversation import Conversation, Message, Part, Record, aside
from slipfinder._formats.format import Format, Scope, holds, session_of
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import message_of
from slipfinder._formats.parts import flat

# Lines that only keep the session's books. A closing `result` repeats the last turn.
_BOOKKEEPING = {
    *("summary", "file-history-snapshot", "queue-operation", "progress", "result", "stream_event"),
    *("custom-title", "ai-title", "last-prompt", "permission-mode", "pr-link", "rate_limit_event"),
    *("session", "model_change", "thinking_level_change", "label", "session_info"),
}


def _is_claudes(line: Record) -> bool:
    has_session = bool(line.keys() & {"sessionId", "session_id", "leafUuid", "snapshot"})
    kind = str(line.get("type"))
    is_message = kind in ("user", "assistant") and holds(line.get("message"), "content")
    return has_session and (is_message or kind in ("system", *_BOOKKEEPING))


def _message(line: Any, index: int) -> Message:
    kind = str(line.get("type")) if isinstance(line, Mapping) else ""
    if kind in _BOOKKEEPING or (kind == "system" and not line.get("content")):
        return aside(f"an entry of the kind '{kind}'", raw=line)
    if kind in ("attachment", "compaction", "branch_summary"):  # which the model was shown
        text = flat(either(line, "attachment", "summary"))
        return Message("system", [Part("text", text)], index=index)
    message = message_of(line, index)
    message.has_own_id = True  # a line for each part of a turn, with results between them
    if kind and (line.get("isMeta") or line.get("isApiErrorMessage")):  # the program's own words
        message.role = "system"
    return message


def _abandoned(entries: list[Record]) -> Iterator[Record]:
    """A session is a tree, and its run the branch that ends in its last line."""
    linked = [
        e for e in entries if e.keys() & {"parentUuid", "parentId"} and not e.get("isSidechain")
    ]
    by_name = {either(entry, "uuid", "id"): entry for entry in linked}
    parents = {
        name: either(e, "parentUuid", "logicalParentUuid", "parentId")
        for name, e in by_name.items()
    }
    at, branch = next(reversed(parents), None), set[Any]()
    while at in parents and at not in branch:
        branch.add(at)
        at = parents[at]
    # Calls that are made together each get a side branch, which belongs to their turn.
    turns = {message_of(by_name[name]).id for name in branch} - {""}
    off = {None} if at is None and any(parents[name] for name in branch) else set[Any]()
    for name, entry in by_name.items():
        message = message_of(entry)
        if name in branch or not (parents[name] in branch or parents[name] in off):
            continue
        if parents[name] in branch and (message.id in turns or message.of_kind("result")):
            branch.add(name)
        else:
            off.add(name)
            yield entry


def _read(lines: list[Any]) -> list[Conversation]:
    entries = [line for line in lines if isinstance(line, Mapping)]
    tools = next(
        (line["tools"] for line in entries if line.get("subtype") == "init" and "tools" in line),
        None,
    )
    name = session_of(entries) or next((e["id"] for e in entries if e.get("type") == "session"), "")
    abandoned = set(map(id, _abandoned(entries)))
    messages = [
        aside("a line of an abandoned branch", raw=line)
        if id(line) in abandoned
        else _message(line, index)
        for index, line in enumerate(lines)
    ]
    return [Conversation(messages, str(name), tools=tools, is_stored_run=True)]


def _is_pis_header(line: Record) -> bool:
    return (
        line.get("type") == "session"
        and "id" in line
        and not line.keys() & {"sessionId", "session_id"}
    )


FORMATS = [
    Format("claude-code", _is_claudes, _read, Scope.ENTRIES),
    Format("pi", _is_pis_header, _read, Scope.ENTRIES, opens=_is_pis_header),
]
