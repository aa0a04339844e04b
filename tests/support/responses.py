"""Responses in each provider's shape, with one known weak token."""

import math
import re

TEXT = "Step 1: 3 * 12 = 36.\nStep 2: 36 - 5 = 29.\nStep 3: So 29 + 1 = 30 are left."
STEPS = TEXT.splitlines()


def entries(text=TEXT, weak="29"):
    """The first `weak` token has probability 0.2, against 0.7 for '31'. The rest have 0.99."""
    found, pending = [], weak
    for piece in re.findall(r"\d+| ?[A-Za-z]+|.", text, re.DOTALL):
        logprob = math.log(0.2 if piece == pending else 0.99)
        top = [{"token": piece, "logprob": logprob, "bytes": list(piece.encode())}]
        if piece == pending:
            top.insert(0, {"token": "31", "logprob": math.log(0.7), "bytes": [51, 49]})
            pending = None
        found.append(top[-1] | {"top_logprobs": top})
    return found


def chat(text=TEXT, tokens=None, finish="stop", name="chat-1", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "logprobs": {"content": entries(text) if tokens is None else tokens},
        "finish_reason": finish,
    }
    return {
        "id": name,
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
    }


def chunks(name="chat-1"):
    head = {"id": name, "object": "chat.completion.chunk", "created": 0, "model": "m"}
    deltas = [{"delta": {"content": t["token"]}, "logprobs": {"content": [t]}} for t in entries()]
    deltas.append({"delta": {}, "finish_reason": "stop"})
    return [head | {"choices": [{"index": 0, **delta}]} for delta in deltas]


def legacy(tokens=None, text=TEXT, finish="stop"):
    tokens = tokens or entries()
    logprobs = {
        "tokens": [t["token"] for t in tokens],
        "token_logprobs": [t["logprob"] for t in tokens],
        "top_logprobs": [{o["token"]: o["logprob"] for o in t["top_logprobs"]} for t in tokens],
    }
    choice = {"index": 0, "text": text, "logprobs": logprobs, "finish_reason": finish}
    return {
        "id": "cmpl-1",
        "object": "text_completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
    }


def responses_api(with_logprobs=True):
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    part["logprobs"] = entries() if with_logprobs else []
    message = {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    head = {"id": "resp-1", "object": "response", "created_at": 0, "model": "m", "error": None}
    head |= {"parallel_tool_calls": False, "tool_choice": "auto", "tools": []}
    return head | {"output": [{"type": "reasoning", "id": "r", "summary": []}, message]}


def responses_events():
    delta = {"type": "response.output_text.delta", "item_id": "m"}
    deltas = [delta | {"delta": t["token"], "logprobs": [t]} for t in entries()]
    closing = {"type": "response.completed", "response": responses_api(with_logprobs=False)}
    return [{"type": "response.created", "response": {}}, *deltas, closing]


def gemini(snake=False):
    def key(name):
        return re.sub("[A-Z]", lambda m: "_" + m[0].lower(), name) if snake else name

    def candidate(entry):
        return {"token": entry["token"], key("logProbability"): entry["logprob"]}

    result = {
        key("chosenCandidates"): [candidate(t) for t in entries()],
        key("topCandidates"): [
            {"candidates": [*map(candidate, t["top_logprobs"])]} for t in entries()
        ],
    }
    first = {"content": {"parts": [{"text": "Hm.", "thought": True}, {"text": TEXT}]}}
    return {"candidates": [first | {key("finishReason"): "STOP", key("logprobsResult"): result}]}


def ollama_stream():
    pieces = [
        {"model": "m", "response": t["token"], "logprobs": [t], "done": False} for t in entries()
    ]
    return [*pieces, {"model": "m", "response": "", "done": True, "done_reason": "stop"}]


def llama_cpp_native():
    def chance(entry):
        return {"token": entry["token"], "prob": math.exp(entry["logprob"])}

    tokens = [chance(t) | {"top_probs": [*map(chance, t["top_logprobs"])]} for t in entries()]
    return {"content": TEXT, "stop": True, "stop_type": "eos", "completion_probabilities": tokens}


def batch_row(name="row-1", status=200, body=None):
    return {
        "custom_id": name,
        "response": {"status_code": status, "body": body or chat()},
        "error": None,
    }
