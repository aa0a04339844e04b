"""A reply's thinking and answer as one text, wherever its server put each and their tokens."""

import re

from slipfinder._formats.conversation import Message
from slipfinder._trace.thinking import THINKING_END, THINKING_START
from slipfinder._trace.tokens import Logged, Placed, place

# gpt-oss writes messages, each behind a header that names its channel.
_HEADERS = ("<|start|>", "<|channel|>")
_ENDS = ("<|end|>", "<|return|>", "<|call|>")
_ANALYSIS = re.compile(r"(?:<\|start\|>\w*)?<\|channel\|>analysis<\|message\|>")
_FINAL = re.compile(r"(?:<\|end\|>)?(?:<\|start\|>\w*)?<\|channel\|>final[^\n]{,40}?<\|message\|>")
_END_MARK = re.compile(r"(?:<[|｜][\w▁]{1,30}[|｜]>|</s>|<turn\|>|<end_of_turn>|<eos>)\s*$")
_REOPENED = re.compile(r"</(reasoning|think)><\1>")  # Bedrock wraps each chunk


def content_of(reply: Message) -> str:
    """A reply's text, with no control token, and with thinking marked in one way."""
    text = _REOPENED.sub("", reply.spelled())
    if "<|message|>" in text:
        text = _FINAL.sub("</think>", _ANALYSIS.sub("<think>", text), count=1)
    return (
        text[: mark.start()] if (mark := _END_MARK.search(text, max(len(text) - 50, 0))) else text
    )


def lay_out(reply: Message) -> Placed:
    content, thinking = content_of(reply), reply.spelled("thinking")
    thought, tokens = reply.thinking_tokens, reply.tokens
    if any(entry.token.text == "<|message|>" for entry in tokens):
        thought, tokens = _by_channel(tokens)
    if thought:
        is_open = THINKING_START.match(content) and not THINKING_END.search(content)
        content = "" if is_open else THINKING_END.split(content)[-1]
    answer = place(tokens, content) if tokens else Placed(content, 0, [])
    if thought:
        first = place(thought, thinking)
    elif thinking.strip() and not answer.text[: answer.answer].strip().removesuffix("</think>"):
        first = Placed(thinking, 0, [])
    else:
        return answer
    both = [*first.all_tokens, *answer.all_tokens]
    return Placed(first.text + answer.text, 0, both, len(first.text))


def _by_channel(tokens: list[Logged]) -> tuple[list[Logged], list[Logged]]:
    """The thinking's tokens, and the answer's. A server may leave out a header, or part of one."""
    messages: dict[bool, list[Logged]] = {True: [], False: []}
    header: str | None = None
    thinks = tokens[0].token.text != "<|message|>"
    for entry in tokens:
        text = entry.token.text
        if text == "<|message|>":
            thinks, header = "analysis" in (header or ""), None
        elif text in (*_HEADERS, *_ENDS) or header is not None:
            header = (header or "") + text
        else:
            messages[thinks].append(entry)
    return messages[True], messages[False]
