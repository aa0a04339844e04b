"""The logs of evaluation harnesses: Inspect, lm-evaluation-harness and DeepConf."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._formats.conversation import Conversation, Message, Record, aside, said
from slipfinder._formats.format import Format, has, holds
from slipfinder._formats.library.openai import chat_choices
from slipfinder._formats.logprobs import either
from slipfinder._formats.messages import message_of, messages_said, question_in
from slipfinder._formats.requests import requested, with_answer


def _inspect(sample: Record) -> list[Conversation]:
    """A sample's `choices` are its question's, and `output` repeats one of its messages."""
    name = str(sample["id"]) if sample["epoch"] == 1 else f"{sample['id']}/{sample['epoch']}"
    output, asked = sample.get("output") or {}, sample.get("messages") or sample["input"]
    chat = requested(sample, messages_said(asked, "user"))
    about: Json = {"id": name, "group": str(sample["id"]), "passed": _passed(sample.get("scores"))}
    _with_events(chat.messages, sample)
    if chat.is_run or not output.get("choices"):
        return [
            replace(with_answer({"output": output, "error": sample.get("error")}, chat), **about)
        ]
    replies = [place for place, each in enumerate(chat.messages) if each.role == "agent"]
    is_repeated = bool(replies) and bool(sample.get("messages"))
    before = chat.messages[: replies[-1]] if is_repeated else chat.messages
    choices = [each | {"finish_reason": _ending(each)} for each in output["choices"]]
    found = chat_choices({"model": output.get("model"), "choices": choices})
    found[0].messages[0].index = chat.messages[replies[-1]].index if is_repeated else None
    return [replace(each, messages=[*before, *each.messages], **about) for each in found]


def _ending(choice: Record) -> str | None:
    return None if choice.get("stop_reason") == "unknown" else choice.get("stop_reason")


def _passed(scores: Any) -> bool | None:
    """Only a lone scorer that says correct or incorrect gives an outcome."""
    values = [each.get("value") for each in scores.values()] if isinstance(scores, Mapping) else []
    return {"C": True, "I": False}.get(str(values[0])) if len(values) == 1 else None


def _with_events(messages: list[Message], sample: Record) -> None:
    """Inspect has an event for each model call, and keeps the logprobs there."""
    events = (event for event in sample.get("events") or () if event.get("event") == "model")
    outputs = (event.get("output") or {} for event in events)
    choices = (message_of(each) for output in outputs for each in output.get("choices") or ())
    tokens = {choice.id: choice.tokens for choice in choices if choice.id}
    for message in messages:
        message.tokens = message.tokens or tokens.get(message.id, [])
    if others := tokens.keys() - {message.id for message in messages}:
        what = "a reply that only its events hold, such as a subagent's or a scorer's"
        messages.insert(0, aside(*[what] * len(others)))


def _lm_eval(record: Record) -> list[Conversation]:
    if not all(isinstance(text, str) for text in record["resps"][0]):
        raise SlipfinderError("its 'resps' are scores of given choices, and hold no reasoning")
    keys = ("problem", "question", "input", "prompt", "Problem", "Question", "query")
    problem = question_in(either(record["doc"], *keys))
    return [
        Conversation([said(text)], sample=number, problem=problem)
        for number, text in enumerate(record["resps"][0])
    ]


FORMATS = [
    Format(
        "inspect",
        lambda r: holds(r, "id", "epoch", "input") and bool(r.keys() & {"output", "messages"}),
        _inspect,
    ),
    Format("lm-eval", has("doc", "resps"), _lm_eval),
    Format("deepconf", has("text", "confs"), lambda record: [Conversation([said(record["text"])])]),
]
