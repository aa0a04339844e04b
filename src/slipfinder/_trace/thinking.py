"""How models mark their thinking: by tags, or by the channel tokens of gpt-oss and Gemma 4."""

import re

_TAG = "think|thinking|thought|reasoning"
_HEADER = r"(?:<\|start\|>\w*)?<\|channel\|>"
THINKING_START = re.compile(
    rf"\s*(?:<(?:{_TAG})>|\[THINK\]|{_HEADER}analysis<\|message\|>|<\|channel>thought\b)"
)
THINKING_END = re.compile(
    rf"</(?:{_TAG})>|\[/THINK\]|(?:<\|end\|>)?{_HEADER}final[^\n]{{,40}}?<\|message\|>|<channel\|>"
)


def said_in(reply: str) -> str:
    """The reply without its thinking. Empty if the thinking does not end."""
    said = THINKING_END.split(reply)[-1]
    return "" if THINKING_START.match(said) else said.strip()
