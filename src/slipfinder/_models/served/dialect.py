"""What one server takes, as learned from its errors. A rejected option is not sent again."""

import json
import re
from collections.abc import Container

from slipfinder._files import Json
from slipfinder._models.served.faults import Failure, Trouble

PREFILL_OPTIONS = {"continue_final_message": True, "add_generation_prompt": False}
# No truncation and no penalty. vLLM, llama.cpp and Ollama each have other defaults.
SAMPLING = {"top_p": 1, "presence_penalty": 0, "frequency_penalty": 0}
SAMPLING |= {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "repeat_penalty": 1}
_EXTENSIONS = {"chat_template_kwargs", *PREFILL_OPTIONS}
_EXTENSIONS |= {"top_k", "min_p", "repetition_penalty", "repeat_penalty"}
_OF_NO_WEIGHT = {*SAMPLING, "response_format"}  # any complaint about these is reason to drop them
_OPTIONAL = {*_EXTENSIONS, *_OF_NO_WEIGHT, "max_tokens", "temperature", "seed", "stop"}
_UNSUPPORTED = re.compile(
    r"unrecognized|unsupported|unknown|unexpected|not (?:support|permit|allow)|extra.forbidden"
    r"|deprecated|cannot|only the default",
    re.IGNORECASE,
)
_OF_WEIGHT = {"temperature", "seed"}  # without these, a result is not the one that was asked for
_USUAL_CAP = 5  # on top_logprobs


def response_format(schema: str) -> Json:
    """The option that holds a reply to this JSON schema."""
    portable = json.loads(schema, object_hook=_without_a_list_of_types)
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "strict": True, "schema": portable},
    }


def _without_a_list_of_types(schema: Json) -> Json:
    """Gemini refuses such a list."""
    if not isinstance(kinds := schema.get("type"), list):
        return schema
    return {"anyOf": [schema | {"type": kind} for kind in kinds]}


class Dialect:
    def __init__(self) -> None:
        self.rejected = set[str]()
        self.most_logprobs: int | None = None

    def expect(self, host: str | None) -> None:
        """Leave out at once what this host is known to reject."""
        if host == "api.openai.com":
            self.rejected |= {*_EXTENSIONS, "max_tokens"}

    @property
    def dropped(self) -> list[str]:
        """The options that go unsent. `max_tokens` only goes by another name."""
        return sorted(self.rejected - {"max_tokens"})

    @property
    def caveats(self) -> list[str]:
        lost = sorted(self.rejected & _OF_WEIGHT)
        return [f"The server rejects '{option}', so it chose its own." for option in lost]

    def accepted(self, body: Json) -> Json:
        is_chat = "messages" in body
        rejected = set(self.rejected if is_chat else self.rejected - {"max_tokens"})
        sent = {key: value for key, value in body.items() if key not in rejected}
        if "max_tokens" in rejected and "max_tokens" in body:
            sent["max_completion_tokens"] = body["max_tokens"]
        count = "top_logprobs" if is_chat else "logprobs"
        if self.most_logprobs and count in sent:
            sent[count] = min(sent[count], self.most_logprobs)
        return sent

    def learn_from(self, fault: Failure, sent: Json, users: Container[str]) -> bool:
        """Give whether the next request will differ from the one `sent`. Users' options stay."""
        if fault.cause not in (Trouble.REFUSED, Trouble.FORBIDDEN):
            return False
        sent = {key: value for key, value in sent.items() if key not in users}
        status, said, param = fault.status, fault.said, fault.param
        if status in (400, 403, 422) and "logprobs" in sent and re.search("log_?probs", said, re.I):
            return self._about_logprobs(sent, said)
        if status not in (400, 422):
            return False
        # The word 'stop' could be prose, so a plain word counts only in quotes.
        words = {*re.findall(r"\w+_\w+|temperature|seed", said)}
        words |= {*re.findall(r"['\"`](\w+)\\?['\"`]", said)}
        words |= {"response_format"} if "schema" in said.lower() else set()
        named = {param} if param in _OPTIONAL else words
        named &= sent.keys() & (_OPTIONAL if _UNSUPPORTED.search(said) else _OF_NO_WEIGHT)
        if "both" in said:  # of two options that exclude each other, the lesser goes
            named = named & _OF_NO_WEIGHT or named
        self.rejected |= named
        return bool(named)

    def _about_logprobs(self, sent: Json, said: str) -> bool:
        count = "top_logprobs" if "messages" in sent else "logprobs"
        is_capped = re.search(r"less than|at most|greater than|between|exceed|max|<=", said, re.I)
        if is_capped and sent.get(count, 0) > 1:
            self.most_logprobs = _USUAL_CAP if sent[count] > _USUAL_CAP else 1
        elif "messages" not in sent:
            return False
        elif "top_logprobs" in sent and "top_logprobs" in said:
            self.rejected.add("top_logprobs")
        else:
            self.rejected |= {"logprobs", "top_logprobs"}
        return self.accepted(sent) != sent
