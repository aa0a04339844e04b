"""A stand-in for a hosted reasoning model, after OpenAI's SDK and the errors that its API gives."""

import json
import re

THINKING = 600  # tokens, which count against the limit
KNOWN = {
    "model",
    "messages",
    "max_completion_tokens",
    "seed",
    "response_format",
    "reasoning_effort",
}

ROWS = [
    {
        "id": f"t{n}",
        "problem": f"Q{n}",
        "steps": ["a", "oops" if n % 2 else "b"],
        "first_error": 2 if n % 2 else None,
    }
    for n in range(12)
]


def error(status, message, param=None, code=None):
    kind = "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": param, "code": code}}


def steps_in(body):
    """By number, as the critic's fence gives them."""
    fenced = r'<step-(\w+) number="(\d+)"[^>]*>\n(.*?)\n</step-\1>'
    found = re.findall(fenced, body.get("messages", [{"content": ""}])[-1]["content"], re.DOTALL)
    return {int(number): text for _, number, text in found}


def critique(body):
    """It blames the first step that holds 'oops'."""
    first = next((number for number, text in steps_in(body).items() if "oops" in text), None)
    why = {"quote": "oops", "reason": "It says oops.", "category": "Logic"}
    return json.dumps({"first_error": first, **(why if first else dict.fromkeys(why, ""))})


def answered(body, **more):
    """A plain server's response, with that critique."""
    choice = {"message": {"content": critique(body)}, "finish_reason": "stop"}
    return 200, {"choices": [choice], **more}


class Hosted:
    """`answered` has the requests that it would bill."""

    def __init__(self, reply=critique, context=10**6):
        self.reply, self.context, self.answered, self.refused = reply, context, [], []

    def __call__(self, body):
        if refusal := self.refusal(body):
            self.refused.append(body)
            return refusal
        self.answered.append(body)
        is_cut_off = body.get("max_completion_tokens", 10**6) <= THINKING
        message = {"role": "assistant", "content": "" if is_cut_off else self.reply(body)}
        choice = {"message": message, "finish_reason": "length" if is_cut_off else "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": THINKING}
        return 200, {"choices": [choice], "usage": usage}

    def refusal(self, body):
        if "messages" not in body:
            return error(
                404, "This is a chat model and not supported in the v1/completions endpoint."
            )
        if body.get("logprobs"):
            return error(403, "You are not allowed to request logprobs from this model")
        for key in sorted(body.keys() - KNOWN):
            return error(
                400, f"Unsupported parameter: '{key}' is not supported with this model.", key
            )
        if sum(len(message["content"]) for message in body["messages"]) > self.context:
            said = "This model's maximum context length is exceeded. Reduce the messages."
            return error(400, said, "messages", "context_length_exceeded")
        return None
