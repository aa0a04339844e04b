"""Gemini's responses, whole or streamed."""

from collections.abc import Mapping

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Conversation, Message, Record, ending, response
from slipfinder._formats.format import Format, Scope, holds
from slipfinder._formats.logprobs import either, from_gemini
from slipfinder._formats.parts import parts_in

_ASK = "set responseLogprobs=true and logprobs=5 in generationConfig"
_OF_A_CANDIDATE = {"content", "finishReason", "finish_reason"}


def _matches(record: Record) -> bool:
    candidates = record.get("candidates")
    if candidates and isinstance(candidates, list):
        return all(
            isinstance(each, Mapping) and each.keys() & _OF_A_CANDIDATE for each in candidates
        )
    marks = {"promptFeedback", "prompt_feedback", "usageMetadata"}
    return (
        bool(record.keys() & marks)
        or holds(record, "candidates", "usage_metadata")
        or record.keys() == {"candidates"}
    )


def _read(record: Record) -> list[Conversation]:
    feedback = either(record, "promptFeedback", "prompt_feedback") or {}
    if blocked := either(feedback, "blockReason", "block_reason"):
        raise SlipfinderError(f"the prompt was refused: {blocked}")
    usage = either(record, "usageMetadata", "usage_metadata") or {}
    if not record.get("candidates") and not usage:
        raise SlipfinderError("it has no candidates")
    found = []
    for number, candidate in enumerate(record.get("candidates") or ()):
        reply = Message(
            "agent",
            [*parts_in([*((candidate.get("content") or {}).get("parts") or ())])],
            tokens=from_gemini(either(candidate, "logprobsResult", "logprobs_result")),
            ended=ending(either(candidate, "finishReason", "finish_reason")),
            hides_thinking=bool(either(usage, "thoughtsTokenCount", "thoughts_token_count")),
        )
        found.append(response(record, _ASK, reply, int(candidate.get("index") or number)))
    return found


FORMATS = [Format("gemini", _matches, _read, Scope.RESPONSE)]
