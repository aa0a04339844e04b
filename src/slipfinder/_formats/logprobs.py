"""Token lists, in each shape that servers send them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._trace.tokens import ONLY_IDS, Logged
from slipfinder._trace.trace import Token

ALL_ZERO = (
    "Every logprob is exactly 0, as some servers give under speculative decoding, so they say "
    "nothing."
)
UNKNOWN = "{} of its logprobs are null, NaN or a placeholder, and were left out."
_MOST_ALTERNATIVES = 5
_ROUNDING = 0.01  # how far above 0 a logprob may come out


def either(record: Mapping[str, Any], *keys: str) -> Any:
    """The first of these keys that has a value."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def probability(logprob: Any) -> float | None:
    """A logprob as a probability, or None if it is unknown. -9999 and -Infinity both give 0."""
    if logprob is None or math.isnan(value := float(logprob)):
        return None
    if value > _ROUNDING:
        raise SlipfinderError(f"a logprob is {value:g}, above 0; is it a probability or a logit?")
    return math.exp(min(value, 0))


def _chance(entry: Mapping[str, Any]) -> float | None:
    if (logprob := either(entry, "logprob", "logProbability", "log_probability")) is not None:
        return probability(logprob)
    if (chance := entry.get("prob")) is None or math.isnan(chance):
        return None
    if not 0 <= chance <= 1 + _ROUNDING:
        raise SlipfinderError(f"a prob is {chance:g}, outside 0 to 1")
    return min(float(chance), 1.0)


def token(text: str, chance: float | None, weighed: Iterable[tuple[str, float | None]]) -> Token:
    """The chosen token may be among those weighed once, twice or not at all."""
    if not isinstance(text, str):
        raise SlipfinderError(ONLY_IDS)
    others: dict[str, float] = {}
    for other, share in weighed:
        if other == text and chance is None:
            chance = share
        elif other != text and share and isinstance(other, str):
            others[other] = max(share, others.get(other, 0))
    ranked = sorted(others.items(), key=lambda pair: -pair[1])
    return Token(text, chance, tuple(ranked[:_MOST_ALTERNATIVES]))


def from_entries(entries: Iterable[Mapping[str, Any]] | None) -> list[Logged]:
    """An object per token: OpenAI's chat and Responses APIs, vLLM, llama.cpp, Ollama, Gemini."""
    logged, before = [], None
    for entry in entries or ():
        weighed = list(_weighed(either(entry, "top_logprobs", "top_probs", "probs")))
        name, chance = either(entry, "token", "content", "text", "id"), _chance(entry)
        # SGLang has given all of a chunk's tokens the alternatives of its first.
        is_copied = bool(chance) and weighed == before and (name, chance) not in weighed
        chosen = token("" if name is None else name, chance, () if is_copied else weighed)
        before = weighed
        data = entry.get("bytes")
        logged.append(Logged(chosen, bytes(map(int, data)) if isinstance(data, list) else None))
    return logged


def without_placeholders(logged: list[Logged], before: Token | None = None) -> list[Logged]:
    """A logprob of -9999 beside the alternatives of the token before it stands for none at all."""
    kept = []
    for entry in logged:
        own = entry.token
        if own.probability == 0 and before and _repeats_alternatives(own, before):
            kept.append(entry._replace(token=Token(own.text, None)))
        else:
            kept.append(entry)
        before = own
    return kept


def _repeats_alternatives(own: Token, before: Token) -> bool:
    weighed = {(before.text, before.probability), *before.alternatives}
    return bool(own.alternatives) and weighed.issuperset(own.alternatives)


def from_choice(logprobs: Any) -> list[Logged]:
    """A choice's `logprobs`: entries, or the legacy completions' parallel lists."""
    if not isinstance(logprobs, Mapping):
        return from_entries(logprobs)
    if not (names := logprobs.get("tokens")):
        return from_entries(logprobs.get("content"))
    values = logprobs["token_logprobs"]
    if len(names) != len(values):
        raise SlipfinderError(f"it has {len(names)} tokens, but {len(values)} token_logprobs")
    tops = logprobs.get("top_logprobs") or [None] * len(names)
    return [
        Logged(token(name, probability(value), _weighed(top)))
        for name, value, top in zip(names, values, tops, strict=True)
    ]


def _weighed(top: Any) -> Iterable[tuple[str, float | None]]:
    if isinstance(top, Mapping):
        return ((text, probability(logprob)) for text, logprob in top.items())
    return map(_alternative, top or ())


def _alternative(entry: Mapping[str, Any]) -> tuple[str, float | None]:
    text, logprob = entry.get("token"), entry.get("logprob")
    if text and type(logprob) is float and logprob <= 0:  # nearly all are, so this comes first
        return text, math.exp(logprob)
    return either(entry, "token", "tok_str", "text") or "", _chance(entry)


def from_gemini(result: Mapping[str, Any] | None) -> list[Logged]:
    chosen = either(result or {}, "chosenCandidates", "chosen_candidates") or []
    tops = either(result or {}, "topCandidates", "top_candidates") or []
    entries = []
    for index, entry in enumerate(chosen):
        top = tops[index].get("candidates") if index < len(tops) else None
        # Protobuf's JSON leaves out a value of 0.
        logprob = either(entry, "logProbability", "log_probability") or 0
        entries.append({**entry, "logprob": logprob, "top_logprobs": top})
    return from_entries(entries)
