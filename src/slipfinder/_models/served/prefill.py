"""Whether a server goes on from a given start of its reply. Many fail to, without an error."""

from slipfinder._models.base import Prompt
from slipfinder._models.served.dialect import PREFILL_OPTIONS
from slipfinder._models.served.endpoint import Endpoint

NEW_TURN = "does not continue a forced prefix, but starts a new turn"
TRIMS = "drops the space or line break at the end of a forced prefix, as some chat templates do"
_PATTERNS = (["one", "two", "three"] * 4, ["red", "green", "blue"] * 4)
_ONE_WORD = 2  # tokens at most; the end of a turn and the start of another take more
_AGAIN = (
    "Your solution so far:\n\n{kept}\n\nGo on from there to the answer. Do not repeat those steps."
)


def probes(chat: bool) -> list[tuple[Prompt, str]]:
    """Prompts that any model goes on from with a known word."""
    start = Prompt.asking("Go on.") if chat else Prompt.plain("")
    return [(start.then(" ".join(words)), last) for *words, last in _PATTERNS]


def chat_fault(endpoint: Endpoint) -> str | None:
    """How its chat endpoint mistreats a prefill. This asks for no logprobs."""
    start = Prompt.asking("Go on.")
    bare, word, line = (
        endpoint.complete(start.then(prefill), False, max_tokens=1).prompt_tokens
        for prefill in ("", "one", "one\n")
    )
    is_counted = 0 < bare < word  # a stand-in for a count can be the same for every prompt
    if is_counted and word - bare <= _ONE_WORD:
        return TRIMS if line == word else None
    if not endpoint.connection.dialect.rejected.isdisjoint(PREFILL_OPTIONS):
        return NEW_TURN
    for prompt, last in probes(chat=True):
        text = endpoint.complete(prompt, False, max_tokens=2, temperature=0).text
        if not text.removeprefix(prompt.prefill).startswith(f" {last[0]}"):
            return NEW_TURN
    return TRIMS if is_counted and line == word else None


def asked_again(prompt: Prompt) -> Prompt:
    """The prompt with its prefill moved into the question."""
    *earlier, (role, question) = prompt.messages
    text = f"{question}\n\n{_AGAIN.format(kept=prompt.prefill.strip())}"
    return prompt._replace(messages=(*earlier, (role, text)), prefill="")
