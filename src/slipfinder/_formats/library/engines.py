"""The own formats of inference engines, and bare lists of tokens."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from slipfinder._formats.conversation import Conversation, Record, ending, response, said
from slipfinder._formats.format import Format, Scope, has, holds
from slipfinder._formats.library.openai import ASK_OLLAMA
from slipfinder._formats.logprobs import either, from_choice, from_entries
from slipfinder._formats.messages import message_of
from slipfinder._formats.parts import texts_of
from slipfinder._trace.tokens import Logged, spelled

_ASK_VLLM = "set logprobs=5 in SamplingParams"
_ASK_SGLANG = "set return_logprob, return_text_in_logprobs and top_logprobs_num"
_ASK_TGI = 'request "details": true and "top_n_tokens": 5'
_ASK_LLAMA = 'request "n_probs": 5'
_ASK_TOKENS = "give each token its logprob"


def _ollama(record: Record) -> list[Conversation]:
    own = {"content": record.get("response"), "thinking": record.get("thinking")}
    reply = message_of({"content": None, **(record.get("message") or own), "role": "assistant"})
    reply.tokens = from_entries(record.get("logprobs"))
    reply.ended = (ending(record.get("done_reason")) or "stop") if record["done"] else None
    return [response(record, ASK_OLLAMA, reply)]


def _is_llama_cpp(record: Record) -> bool:
    return "content" in record and bool(record.keys() & {"completion_probabilities", "stop"})


def _llama_cpp(record: Record) -> list[Conversation]:
    tokens = from_entries(record.get("completion_probabilities"))
    ended = (ending(record.get("stop_type")) or "stop") if record.get("stop", True) else None
    return [response(record, _ASK_LLAMA, said(record["content"], tokens=tokens, ended=ended))]


def _is_vllm(record: Record) -> bool:
    outputs = record.get("outputs")
    is_listed = (
        isinstance(outputs, list) and outputs and all(holds(each, "text") for each in outputs)
    )
    return bool(is_listed and record.keys() & {"request_id", "prompt"})


def _vllm(record: Record) -> list[Conversation]:
    """A `RequestOutput`. Each position maps token ids to what was weighed."""

    def entry(chosen: int, weighed: Record) -> Record:
        top = {
            str(key): {"token": each["decoded_token"] or int(key), "logprob": each["logprob"]}
            for key, each in weighed.items()
        }
        return {**top[str(chosen)], "top_logprobs": [*top.values()]}

    found = []
    for number, output in enumerate(record["outputs"]):
        tokens = from_entries(map(entry, output.get("token_ids", ()), output.get("logprobs") or ()))
        reply = said(
            output["text"], tokens=tokens, ended=ending(output.get("finish_reason", "stop"))
        )
        found.append(response(record, _ASK_VLLM, reply, output.get("index", number), repeats=True))
    return found


def _sglang(record: Record) -> list[Conversation]:
    """Read a response of `/generate`, in which a token is its logprob, its id and its text."""

    def entry(triple: list[Any]) -> Record:
        return {"logprob": triple[0], "token": triple[1] if triple[2] is None else triple[2]}

    about = record["meta_info"]
    pairs = zip_longest(*(about.get(f"output_{key}_logprobs") or () for key in ("token", "top")))
    entries = ({**entry(own), "top_logprobs": [*map(entry, top or ())]} for own, top in pairs)
    ended = ending((about.get("finish_reason") or {}).get("type"))
    reply = said(record["text"], tokens=from_entries(entries), ended=ended)
    return [response(about, _ASK_SGLANG, reply, repeats=True)]


def _tgi(record: Record) -> list[Conversation]:
    details, is_chunk = record.get("details") or {}, "token" in record
    pairs: Iterable[Any] = zip_longest(details.get("tokens") or (), details.get("top_tokens") or ())
    if is_chunk:
        pairs = [(record["token"], record.get("top_tokens"))]
    tokens = from_entries(
        {**own, "top_logprobs": top} for own, top in pairs if not own.get("special")
    )
    text = _spelling(tokens) if is_chunk else record["generated_text"]
    ended = (
        None if record["generated_text"] is None else ending(details.get("finish_reason") or "stop")
    )
    return [response(record, _ASK_TGI, said(text, tokens=tokens, ended=ended))]


def _one_token(record: Record) -> list[Conversation]:
    """A line per token. Its `id` would be the token's, so only these keys tell traces apart."""
    name, tokens = either(record, "request_id", "trace_id", "response_id"), from_entries([record])
    reply = said(_spelling(tokens), tokens=tokens, ended=None)
    return [response({"id": name}, _ASK_TOKENS, reply, never_ends=True)]


def _is_token_list(record: Record) -> bool:
    given = record.get("tokens")
    has_logprobs = either(record, "token_logprobs", "logprobs") and "content" not in record
    return (
        isinstance(given, list) and bool(given) and bool(has_logprobs or isinstance(given[0], dict))
    )


def _token_list(record: Record) -> list[Conversation]:
    """Entries under `tokens`, or texts there with their logprobs beside them."""
    given, values = record["tokens"], either(record, "token_logprobs", "logprobs")
    tokens = from_choice({**record, "token_logprobs": values}) if values else from_entries(given)
    text = "".join(texts_of(either(record, "text", "generation"))) or _spelling(tokens)
    ended = ending(record.get("finish_reason")) or "stop"
    return [response(record, _ASK_TOKENS, said(text, tokens=tokens, ended=ended))]


def _spelling(tokens: list[Logged]) -> str:
    byte_level = any(entry.token.text[:1] in ("Ġ", "Ċ") for entry in tokens)
    data = b"".join(entry.data or spelled(entry.token.text, byte_level) for entry in tokens)
    return data.decode(errors="replace")


def _is_ollama(record: Record) -> bool:
    return (
        holds(record, "done", "model")
        and isinstance(record["done"], bool)
        and bool(record.keys() & {"message", "response"})
    )


FORMATS = [
    Format("ollama", _is_ollama, _ollama, Scope.RESPONSE),
    Format("llama.cpp", _is_llama_cpp, _llama_cpp, Scope.RESPONSE),
    Format("vllm", _is_vllm, _vllm, Scope.RESPONSE),
    Format("sglang", has("text", "meta_info"), _sglang, Scope.RESPONSE),
    Format(
        "tgi",
        lambda r: "generated_text" in r and not isinstance(r["generated_text"], list),
        _tgi,
        Scope.RESPONSE,
    ),
    Format("token-lines", has("token", "logprob"), _one_token, Scope.RESPONSE),
    Format("tokens", _is_token_list, _token_list, Scope.RESPONSE),
]
