"""A scripted model behind the four APIs, whole and streamed, on loopback.

The task is to open a ticket, take parcel C14 with it, and say so. The ticket's id is fresh in each
run, and the model copies it from the tool's result. With the chance `slips`, it takes C41.
"""

import json
import re
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random


class Clerk:
    def __init__(self, slips=1.0):
        self.slips, self.rng, self.requests, self.headers = slips, Random(0), [], []
        self.fails = lambda request: None  # may give a status
        self.lingers = 0  # seconds for which the connection stays open after such a status
        self.stored = {}  # the Responses API's history, by response

    def turn(self, history, request):
        """Text, and a call or None."""
        if taken := re.findall(r"took (C\d\d)", history):
            return f"I have {taken[-1]}.", None
        if not (tickets := re.findall(r"ticket (T-[0-9a-f]{8})", history)):
            return "Opening.", ("open_ticket", {"desk": "north"})
        is_careful = "Be careful" in json.dumps(request) or request.get("model") == "strong"
        parcel = "C41" if not is_careful and self.rng.random() < self.slips else "C14"
        return "Taking.", ("take", {"ticket": tickets[-1], "parcel": parcel})


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def fresh(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def chat(request, text, call):
    base = {"id": fresh("chat"), "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 70, "completion_tokens": 30, "total_tokens": 100}
    function = call and {"name": call[0], "arguments": json.dumps(call[1])}
    own = call and {"id": fresh("call"), "type": "function", "function": function}
    end = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    if request.get("logprobs"):
        spelled = text + (f"<tool_call>{json.dumps(call)}" if call else "")
        tokens = re.findall(r"\w+|\W", spelled)
        chances = [{"C41": -1.0, "<": -3.0}.get(token, -0.001) for token in tokens]
        entries = [{"token": t, "logprob": c} for t, c in zip(tokens, chances, strict=True)]
        end["logprobs"] = {"content": entries}
    if not request.get("stream"):
        message = {"role": "assistant", "content": text} | ({"tool_calls": [own]} if call else {})
        whole = {"object": "chat.completion", "choices": [end | {"message": message}]}
        return base | whole | {"usage": usage}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces(text))]
    if call:
        calls = [own | {"function": function | {"arguments": ""}}]
        calls += [{"function": {"arguments": piece}} for piece in pieces(function["arguments"])]
        deltas += [{"tool_calls": [each | {"index": 0}]} for each in calls]
    choices = [*({"index": 0, "delta": delta} for delta in deltas), end | {"delta": {}}]
    base["object"] = "chat.completion.chunk"
    return [
        *(base | {"choices": [each]} for each in choices),
        base | {"choices": [], "usage": usage},
    ]


def responses(request, text, call):
    part = {"type": "output_text", "text": text, "annotations": []}
    items = [{"type": "message", "id": fresh("msg"), "role": "assistant", "content": [part]}]
    if call:
        named = {"type": "function_call", "id": fresh("fc"), "call_id": fresh("call")}
        items.append(named | {"name": call[0], "arguments": json.dumps(call[1])})
    items = [item | {"status": "completed"} for item in items]
    usage = {"input_tokens": 70, "output_tokens": 30, "total_tokens": 100}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    whole = {"id": fresh("resp"), "object": "response", "created_at": 1, "model": request["model"]}
    whole |= {"status": "completed", "output": items, "usage": usage, "tools": []}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto"}
    if not request.get("stream"):
        return whole
    events = [{"type": "response.created", "response": whole | {"output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": item} | at)
        kind, at = "response.function_call_arguments.delta", at | {"item_id": item["id"]}
        events += [{"type": kind, "delta": each} | at for each in pieces(item.get("arguments", ""))]
        events.append({"type": "response.output_item.done", "item": item, "output_index": index})
    events.append({"type": "response.completed", "response": whole})
    return [event | {"sequence_number": n} for n, event in enumerate(events)]


def anthropic(request, text, call):
    blocks = [{"type": "text", "text": text}]
    if call:
        blocks.append({"type": "tool_use", "id": fresh("toolu"), "name": call[0], "input": call[1]})
    base = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": request["model"]}
    base["usage"] = {"input_tokens": 70, "output_tokens": 30}
    end = {"stop_reason": "tool_use" if call else "end_turn"}
    if not request.get("stream"):
        return base | end | {"content": blocks}
    events = [{"type": "message_start", "message": base | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        empty = block | ({"input": {}} if index else {"text": ""})
        kind, key = ("input_json_delta", "partial_json") if index else ("text_delta", "text")
        deltas = [{"type": kind, key: p} for p in pieces(json.dumps(call[1]) if index else text)]
        own = [{"type": "content_block_start", "content_block": empty}]
        own += [{"type": "content_block_delta", "delta": delta} for delta in deltas]
        events += [each | {"index": index} for each in (*own, {"type": "content_block_stop"})]
    closing = {"type": "message_delta", "delta": end, "usage": {"output_tokens": 30}}
    return [*events, closing, {"type": "message_stop"}]


def gemini(request, text, call):
    def chunk(parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}

    calls = [{"functionCall": {"name": call[0], "args": call[1]}}] if call else []
    usage = {"usageMetadata": {"totalTokenCount": 100}}
    if not request.get("stream"):
        return chunk([{"text": text}, *calls], finishReason="STOP") | usage
    last = chunk(calls or [{"text": ""}], finishReason="STOP") | usage
    return [*(chunk([{"text": piece}]) for piece in pieces(text)), last]


APIS = {
    "completions": chat,
    "responses": responses,
    "messages": anthropic,
    "enerateContent": gemini,
}


@contextmanager
def provider(model):
    """Yield the variables that point every client at it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model.requests.append(request)
            model.headers.append(dict(self.headers))
            if status := model.fails(request):
                self.send(status, "application/json", b'{"error": {"message": "no logprobs"}}')
                return time.sleep(model.lingers)
            request = request | ({"stream": True} if ":stream" in self.path else {})
            history = model.stored.get(request.get("previous_response_id"), "")
            history += json.dumps([request.get(key) for key in ("messages", "input", "contents")])
            api = next(APIS[end] for end in APIS if self.path.partition("?")[0].endswith(end))
            reply = api(request, *model.turn(history, request))
            if isinstance(reply, dict):
                model.stored[reply.get("id", "")] = history
                return self.send(200, "application/json", json.dumps(reply).encode())
            named = [f"event: {each['type']}\n" if "type" in each else "" for each in reply]
            lines = [
                f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(named, reply, strict=True)
            ]
            lines += ["data: [DONE]\n\n"] if api is chat else []
            self.send(200, "text/event-stream", *map(str.encode, lines))

        def send(self, status, kind, *body):
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.end_headers()
                for piece in body:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}"
        urls = {"OPENAI_BASE_URL": f"{url}/v1", "GEMINI_API_BASE": f"{url}/v1beta"}
        urls |= dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), url)
        urls |= dict.fromkeys(("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), url)
        keys = "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"
        try:
            yield urls | {"OPENAI_API_BASE": f"{url}/v1"} | dict.fromkeys(keys, KEY)
        finally:
            http.shutdown()


KEY = "sk-a-secret-of-the-user"
