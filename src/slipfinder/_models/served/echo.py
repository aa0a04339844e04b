"""Score given text on a server: /completions can echo a prompt with each token's logprob."""

from contextlib import suppress

from slipfinder._errors import NotOfferedError, SlipfinderError
from slipfinder._models.base import Passage, Score
from slipfinder._models.served.endpoint import Endpoint
from slipfinder._trace.tokens import Logged, Placed, place, tokens_by_step
from slipfinder._trace.trace import Token


def score(endpoint: Endpoint, request: Score) -> Passage:
    """Score a text. Without the model's tokenizer, it and the question go as plain paragraphs."""
    chat = request.prompt.chat and bool(endpoint.settings.tokenizer)
    whole = request.prompt._replace(chat=chat).then(request.text)
    found = endpoint.complete(whole, True, max_tokens=1, temperature=1, echo=True)
    echoed = found.entries[: found.prompt_tokens or -1]
    with suppress(SlipfinderError):
        placed = place([Logged(entry.token) for entry in echoed], request.text)
        if echoed and not placed.start and not placed.rest.strip():
            return Passage(request.text, _spelling(request.text, placed), len(echoed))
    cause = "it returns no logprobs for a prompt; to score text, use vLLM or a local model"
    raise endpoint.refusal(cause, NotOfferedError)


def _spelling(text: str, placed: Placed) -> tuple[Token, ...]:
    """The tokens that spell `text`. They leave out any space around it."""
    core = text.strip()
    start, space = max(placed.text.rfind(core), 0), text[: text.index(core)]
    (tokens,) = tokens_by_step(placed, [(start, start + len(core))])
    return (*([Token(space, None)] if space else []), *tokens)
