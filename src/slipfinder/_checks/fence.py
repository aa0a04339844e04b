"""A trace as data in a prompt: nothing in it can end its fence, or the model's turn."""

import hashlib
import re

from slipfinder._checks.base import CheckedTrace

_TEMPLATE_MARK = re.compile(
    r"<(?=[|｜]|/?(?:s|think|(?:start|end)_of_turn)>)|\[(?=/?(?:INST|THINK)\])"
)


def inert(text: str) -> str:
    """A chat template's own marks would be read as such, wherever they stand."""
    return _TEMPLATE_MARK.sub(r"\g<0> ", text)


class Fence:
    """Its tags end in a hash of all that they enclose, so no text can hold them."""

    def __init__(self, trace: CheckedTrace) -> None:
        beside = trace.contexts, trace.after, trace.tools, trace.reference
        content = repr((trace.problem, trace.texts, beside))
        self.trace = trace
        self.mark = hashlib.sha256(content.encode(errors="replace")).hexdigest()[:8]

    def around(self, tag: str, text: str, attributes: str = "") -> str:
        return f"<{tag}-{self.mark}{attributes}>\n{inert(text)}\n</{tag}-{self.mark}>"

    def steps(self, numbers: range) -> str:
        """These steps with their contexts. Any window also has what opened the run."""
        parts = []
        if numbers[0] > 1 and (opening := self.trace.contexts[0]):  # such as the system prompt
            parts.append(self.around("context", opening))
        for number in numbers:
            step = self.trace.steps[number - 1]
            if step.context:
                parts.append(self.around("context", step.context))
            agent = re.sub(r"[^\w .-]", "", step.agent)[:60]
            attributes = f' number="{number}"' + (f' agent="{agent}"' if agent else "")
            parts.append(self.around("step", step.text, attributes))
        if numbers[-1] == len(self.trace.steps) and self.trace.after:
            parts.append(self.around("context", self.trace.after))
        return "\n".join(parts)
