"""A prompt as a server's request, and its answer as text and tokens."""

import math
from functools import cached_property
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from slipfinder._errors import TooLongError
from slipfinder._files import Json
from slipfinder._models.base import Prompt
from slipfinder._models.meter import most_tokens, usage_in
from slipfinder._models.served.connection import Connection
from slipfinder._models.served.dialect import PREFILL_OPTIONS, SAMPLING
from slipfinder._trace.trace import Token

Top = list[tuple[str, float]]  # tokens with their logprobs
_DRAWS = 20  # a server that happens to draw its end token may send no logprobs for it
_IMPOSSIBLE = -9000  # OpenAI writes -9999 for a token that it did not rank
_BLIND_RUN = 8  # tokens

_LEAST_CONTEXT = 256  # tokens; no server cuts a prompt to fewer
_SPARSE = 6  # bytes for each token, which ordinary text stays under
_PADDING = " x" * 8
_ALL_ZERO = (
    "its logprobs are all 0 or have no alternatives; turn off speculative decoding, and allow "
    "top_logprobs"
)


class Entry(NamedTuple):
    text: str
    logprob: float | None
    top: Top

    @property
    def token(self) -> Token:
        ranked = sorted(self.top, key=lambda pair: -pair[1])
        others = tuple((text, math.exp(logprob)) for text, logprob in ranked if text != self.text)
        chance = None if self.logprob is None else math.exp(min(self.logprob, 0))
        return Token(self.text, chance, others)

    @property
    def is_blind(self) -> bool:
        """Certainty with nothing beside it is what a server sends for want of a logprob."""
        return self.logprob == 0 and not any(logprob for _, logprob in self.top)


class Completion(NamedTuple):
    text: str
    entries: list[Entry]
    ended: str | None
    prompt_tokens: int  # 0 where the server does not count
    written: int
    is_ollama: bool


class Next(NamedTuple):
    top: Top  # best first
    floor: float  # no token that is not listed has a higher logprob
    prompt_tokens: int


class Endpoint:
    def __init__(self, connection: Connection, top_k: int) -> None:
        self.settings, self.top_k = connection.settings, top_k
        self.connection, self.refusal = connection, connection.refusal

    def is_chat(self, prompt: Prompt) -> bool:
        """Whether the server applies the template. With a tokenizer, that is done here."""
        return prompt.chat and not self.settings.tokenizer

    def render(self, prompt: Prompt) -> str:
        if not (prompt.chat and self.settings.tokenizer):
            return prompt.transcript()
        from slipfinder._models.template import render

        return render(self._tokenizer, prompt).removeprefix(self._start)

    def complete(self, prompt: Prompt, logprobs: bool, **options: Any) -> Completion:
        body = SAMPLING | self._body(prompt, logprobs) | options
        found, accepted = self.connection.send(body, completion_in)
        runs = groupby(entry.is_blind for entry in found.entries)
        if any(is_blind and len(list(run)) >= _BLIND_RUN for is_blind, run in runs):
            raise self.refusal(_ALL_ZERO)
        if self._was_cut(prompt, found):
            cause = f"it read only {found.prompt_tokens:,} tokens of the prompt; raise its context"
            raise self.refusal(cause, TooLongError)
        if found.ended == "length" and accepted["max_tokens"] < body["max_tokens"]:
            cause = f"it has room for only {accepted['max_tokens']:,} tokens after this prompt"
            raise self.refusal(cause, TooLongError)
        return found

    def _was_cut(self, prompt: Prompt, found: Completion) -> bool:
        """Ollama cuts a prompt to its context without a word. Then a longer one counts no more."""
        is_sparse = most_tokens(self.render(prompt)) > _SPARSE * found.prompt_tokens
        if found.prompt_tokens < _LEAST_CONTEXT or not (found.is_ollama or is_sparse):
            return False
        body = self._body(_padded(prompt), logprobs=False) | {"max_tokens": 1}
        longer, _ = self.connection.send(body, completion_in)
        return 0 < longer.prompt_tokens <= found.prompt_tokens

    def next(self, prompt: Prompt) -> Next:
        """The likeliest next tokens."""
        for _ in range(_DRAWS):
            # Some servers apply the temperature to their logprobs. At 1, it changes nothing.
            found = self.complete(prompt, True, max_tokens=1, temperature=1)
            if found.entries or found.ended != "stop":
                break
        if not found.entries:
            raise self.refusal("it returns no logprobs; use one that does, such as vLLM")
        drawn, _, listed = found.entries[0]
        ranked = sorted(listed, key=lambda pair: pair[1])
        best = {text: logprob for text, logprob in ranked if logprob > _IMPOSSIBLE}
        if not best or not any(logprob for _, logprob in listed):
            raise self.refusal(_ALL_ZERO)
        # vLLM lists the token that it drew, however far outside the top that lies.
        floor = next((logprob for text, logprob in ranked if text != drawn), ranked[0][1])
        return Next(sorted(best.items(), key=lambda pair: -pair[1]), floor, found.prompt_tokens)

    def _body(self, prompt: Prompt, logprobs: bool) -> Json:
        if not self.is_chat(prompt):
            return {"prompt": self.render(prompt)} | ({"logprobs": self.top_k} if logprobs else {})
        messages = [{"role": role, "content": text} for role, text in prompt.messages]
        body: Json = {"chat_template_kwargs": {"enable_thinking": prompt.thinking}}
        body |= {"logprobs": True, "top_logprobs": self.top_k} if logprobs else {}
        if prompt.prefill:  # llama.cpp continues a last assistant message; vLLM has to be told to
            messages.append({"role": "assistant", "content": prompt.prefill})
            body |= PREFILL_OPTIONS
        return body | {"messages": messages}

    @cached_property
    def _tokenizer(self) -> Any:
        from slipfinder._models.hub import fetch
        from slipfinder._models.template import load_tokenizer

        named = self.settings.tokenizer
        assert named
        return load_tokenizer(fetch(named, weights=False), named.trust_remote_code)

    @cached_property
    def _start(self) -> str:
        """The start token that a server adds to any text, which a template must not write too."""
        from slipfinder._models.template import start_tokens

        return str(self._tokenizer.decode(start_tokens(self._tokenizer)))


def _padded(prompt: Prompt) -> Prompt:
    """The prompt with a few more tokens in its first question, which a cut drops first."""
    messages = list(prompt.messages)
    first = next((n for n, (role, _) in enumerate(messages) if role == "user"), None)
    if first is None:
        return prompt.then(_PADDING)
    messages[first] = "user", messages[first][1] + _PADDING
    return prompt._replace(messages=tuple(messages))


def completion_in(response: Json) -> Completion:
    choice = response["choices"][0]
    message = choice.get("message") or {}
    text = message.get("content") or choice.get("text") or ""
    if isinstance(text, list):  # in parts, with Mistral's thinking among them
        text = "".join(part["text"] for part in text if part["type"] == "text")
    if not isinstance(text, str):
        raise TypeError
    if thinking := message.get("reasoning_content") or message.get("reasoning"):
        text = f"<think>{thinking}</think>{text}"
    read, written = usage_in(response)
    entries = _entries(choice.get("logprobs") or {})
    is_ollama = response.get("system_fingerprint") == "fp_ollama"
    return Completion(text, entries, choice.get("finish_reason"), read, written, is_ollama)


def _entries(logprobs: Json) -> list[Entry]:
    """The tokens in logprobs of the chat shape or the legacy one."""
    if content := logprobs.get("content"):
        tops = ([(t["token"], t["logprob"]) for t in e.get("top_logprobs") or ()] for e in content)
        rows = [(e["token"], e["logprob"], top) for e, top in zip(content, tops, strict=True)]
    else:
        columns = (logprobs.get(key) or () for key in ("tokens", "token_logprobs", "top_logprobs"))
        rows = [(text, p, [*(top or {}).items()]) for text, p, top in zip_longest(*columns)]
    return [
        Entry(
            _spaced(text or ""),
            None if p is None else float(p),
            [(_spaced(t), float(q)) for t, q in top],
        )
        for text, p, top in rows
    ]


def _spaced(token: str) -> str:
    """Some servers give a SentencePiece token by its name."""
    return token.replace("▁", " ")
