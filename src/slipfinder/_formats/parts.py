"""The parts of a message's content. A part is known by its type, or else by its structure."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any

from slipfinder._formats.conversation import Part, PartKind, Record
from slipfinder._formats.format import holds
from slipfinder._formats.logprobs import either

# Gemini, Bedrock and OpenInference give a part no type, but put it under a key that says it.
_WRAPPERS: dict[str, PartKind] = {
    **dict.fromkeys(("functioncall", "tooluse", "toolcall", "executablecode"), "call"),
    **dict.fromkeys(("functionresponse", "toolresult", "codeexecutionresult"), "result"),
    **dict.fromkeys(("citationscontent", "guardcontent"), "text"),
    "reasoningcontent": "thinking",
}
_ENDINGS: dict[PartKind, tuple[str, ...]] = {  # of a part's type, in the order of trying
    "result": ("result", "calloutput", "callresponse", "toolresponse", "toolreturn"),
    "call": ("call", "tooluse"),
    "thinking": ("thinking", "reasoning", "reasoningtext", "summarytext", "thought"),
    "text": ("text", "refusal", "prompt"),
    "break": ("stepstart",),
}
_BOOKKEEPING = re.compile("stepfinish|snapshot|patch|cachepoint|sourceurl|thoughtsignature|empty")
_TEXTS = (
    "text",
    "thinking",
    "reasoning",
    "reasoningText",
    "content",
    "summary",
    "refusal",
    "value",
)
# Keys, in lower case and without punctuation.
_TOOL = "(?:tool|function|func|fn|action)"
_NAME = re.compile(rf"{_TOOL}?name|{_TOOL}")
_ARGUMENTS = re.compile(
    rf"(?:{_TOOL}|call)?(?:arg(?:ument)?s|inputs?|param(?:eter)?s|kwargs)(?:json)?"
)
_OF_BUILT_IN = re.compile("action|code|queries")  # the arguments of a server's own tools
_CALL_ID = re.compile(r"\w*(?:call|use)id")
_OUTPUT = re.compile(rf"{_TOOL}?(?:outputs?|results?|return(?:value)?|observation)")
_ANSWER = re.compile(r"content|\w*response|value")
_NO_ARGUMENT = re.compile("type|partkind|id|index|status|state|error")
_ENCODED = re.compile(r"[A-Za-z0-9+/]{256,}=*")  # a file or a ciphertext, in base64


def parts_in(content: Any) -> Iterator[Part]:
    listed = content if isinstance(content, list) else [content]
    parts = (found for part in listed for found in _read(part))
    return _rejoined(parts) if any(map(_is_cited, listed)) else parts


def _read(part: Any) -> Iterator[Part]:
    if not isinstance(part, Mapping):
        if part is not None:
            yield Part("text", str(part))
        return
    part = _opened(part.get("message_content") or part)
    match kind := kind_of_part(part):
        case "call":
            yield from call_parts(part)
        case "result":
            yield result_of(part)
        case "break":
            yield Part("break", "")
        case "text" | "thinking":
            yield from _words(part, kind)
        case _:
            named = _type(part) or next((key for key in part if part[key]), "empty")
            is_idle = _BOOKKEEPING.fullmatch(plain_key(named)) and not prose_in(part)
            what = f"a part of the kind '{named}'"
            yield Part("aside" if is_idle else "unread", what, images=images_in(part))


def _words(part: Record, kind: PartKind) -> Iterator[Part]:
    keys = ("summary",) if part.get("redacted") else _TEXTS  # the rest is then a ciphertext
    given = next((part[key] for key in keys if part.get(key)), "")
    if kind == "text" and isinstance(given, list):  # such as a prompt with a picture
        yield from parts_in(given)
    elif text := flat(given):
        yield Part(kind, text, logprobs=part.get("logprobs"))
    elif prose_in(part) and not part.get("redacted"):
        yield Part(
            "unread", f"a part of the kind '{_type(part)}', whose words lie under no known key"
        )
    elif kind == "thinking":
        yield Part("aside", "thinking that the log hides")


def _opened(part: Record) -> Record:
    """The part, with what a wrapper, a state or a JSON value inside it holds."""
    for key, inner in part.items():
        if kind := isinstance(inner, Mapping) and _WRAPPERS.get(plain_key(key)):
            named = {"name": key} if "code" in inner else {}
            return _opened({**named, **inner, "type": kind})
    for key in ("state", "toolInvocation", "function", "custom", "value"):
        inner = parsed(part.get(key))
        is_part_of_it = key != "value" or (holds(inner, "name") and _typed(part) == "call")
        if isinstance(inner, Mapping) and is_part_of_it:
            return {**{k: value for k, value in part.items() if k != key}, **inner}
    return part


def _type(part: Record) -> str:
    return str(either(part, "type", "part_kind", "kind") or "")


def _typed(part: Record) -> PartKind | None:
    if holds(part, "toolCallId", "state") and _type(part).startswith("tool-"):
        return "call"  # the Vercel AI SDK's, whose type ends in the tool's own name
    named = plain_key(_type(part))
    return next((kind for kind, ends in _ENDINGS.items() if named.endswith(ends)), None)


def kind_of_part(part: Record) -> PartKind | None:
    """A tool's name with arguments is a call, and an output that names its call is a result."""
    if _key(part, _ARGUMENTS) and _tool(part) and _typed(part) != "result":
        return "call"
    if kind := _typed(part):
        return kind
    if (_key(part, _CALL_ID) or _tool(part)) and (_key(part, _OUTPUT) or _key(part, _ANSWER)):
        return "result"
    if not _type(part) and part.get("text") is not None:
        return "thinking" if part.get("thought") else "text"
    return None


def is_call(value: Record) -> bool:
    return kind_of_part(_opened(value)) == "call"


def _key(part: Record, pattern: re.Pattern[str]) -> str | None:
    return next((k for k in part if part[k] is not None and pattern.fullmatch(plain_key(k))), None)


def _tool(part: Record) -> str:
    names = (part[key] for key in part if _NAME.fullmatch(plain_key(key)))
    typed = _type(part).removeprefix("tool-") if "toolCallId" in part else ""  # the Vercel AI SDK's
    return next((name for name in names if name and isinstance(name, str)), typed)


@lru_cache(maxsize=4096)
def plain_key(key: object) -> str:
    """A key in lower case and without punctuation, since SDKs spell one in several ways."""
    return re.sub(r"[\W_]", "", str(key)).lower()


def call_parts(call: Record) -> list[Part]:
    """A call, and its result where the same object holds that."""
    call = _opened(call)
    if key := _key(call, _ARGUMENTS) or _key(call, _OF_BUILT_IN):
        arguments = call[key]
    else:  # each built-in tool has keys of its own
        others = _NO_ARGUMENT, _NAME, _CALL_ID, _OUTPUT
        own = (key for key in call if not any(each.fullmatch(plain_key(key)) for each in others))
        arguments = {key: call[key] for key in own if call[key]} or ""
    parts = [Part("call", as_json(arguments), _tool(call) or _type(call), _call_id(call))]
    output = _key(call, _OUTPUT)
    if (output and call[output] not in ("", [], {})) or either(call, "error", "errorText"):
        parts.append(result_of({key: call[key] for key in call if key != "content"}))
    return parts


def result_of(result: Record) -> Part:
    key = _key(result, _ANSWER) or _key(result, _OUTPUT)
    text = flat(result if "image" in _type(result) else key and result[key])
    error = either(result, "error", "errorText")
    if error and error is not True:
        text = f"Error: {flat(error)}\n{text}".strip()
    elif (
        error
        or either(result, "is_error", "isError", "iserror")
        or result.get("status") in ("error", "failed")
    ):
        text = f"Error: {text}"
    images = images_in(key and result[key])
    return Part("result", text, _tool(result), _call_id(result), images=images)


def images_in(content: Any) -> tuple[str, ...]:
    """The URLs of a part's images, or of a list's, in the forms of OpenAI, Anthropic and Gemini."""
    if isinstance(content, list):
        return tuple(url for part in content for url in images_in(part))
    if not isinstance(content, Mapping):
        return ()
    inner = either(content, "image_url", "source", "inlineData", "inline_data") or content
    image = inner if isinstance(inner, Mapping) else {"url": inner}
    kind = str(either(image, "media_type", "mimeType", "mime_type"))
    if kind.startswith("image/") and (data := either(image, "data", "base64")):
        return (f"data:{kind};base64,{data}",)
    return (str(image["url"]),) if "image" in _type(content) and image.get("url") else ()


def _call_id(part: Record) -> str:
    return str(part.get(_key(part, _CALL_ID) or "id") or "")


def _is_cited(part: Any) -> bool:
    return isinstance(part, Mapping) and bool(either(part, "citations", "citationsContent"))


def _rejoined(parts: Iterator[Part]) -> Iterator[Part]:
    """Citations cut a text into parts, even within a sentence."""
    for kind, alike in groupby(parts, key=lambda part: part.kind):
        if kind == "text":
            yield Part(kind, "".join(part.text for part in alike))
        else:
            yield from alike


def flat(value: Any) -> str:
    """Any value as text, without the wrapping of typed parts."""
    if isinstance(value, list) and all(isinstance(each, str | Mapping) for each in value):
        return "\n".join(map(flat, value))
    if not isinstance(value, Mapping):
        return as_json(value)
    is_part = _typed(value) in ("text", "thinking") or "signature" in value or len(value) == 1
    if is_part and isinstance(text := either(value, "text", "value", "output"), str):
        return text
    if holds(value.get("functionResponse"), "response"):
        return flat(value["functionResponse"]["response"])
    return (
        "(an image)" if "image" in _type(value) else _ENCODED.sub("(encoded data)", as_json(value))
    )


def as_json(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def parsed(value: Any) -> Any:
    """The value, or what it spells if it is JSON in a string, as stores often keep it."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def prose_in(value: Any) -> list[str]:
    """The texts of several words, at any depth. Ids, names and dates are none."""
    if isinstance(value, str):
        return [value] if re.search(r"[^\W\d]\S*\s+\S*\w|[^\x00-\u07ff]{6}", value) else []
    inner = (
        value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    )
    return [text for each in inner for text in prose_in(each)]


def texts_of(content: Any, kind: PartKind = "text") -> list[str]:
    return [part.text for part in parts_in(content) if part.kind == kind]
