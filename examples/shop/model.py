"""A scripted model for the shop's agent. It prints its URL, and serves until idle for ten minutes.

    export OPENAI_BASE_URL=$(python model.py)

Seeded chance stands in for sampling. It sometimes multiplies wrongly, unless it is told to check
its sums, and it sometimes names the wrong zone.
"""

import json
import os
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random

rng = Random(0)


def next_turn(messages):
    """What it says, and the tool that it calls with its arguments."""
    said = {
        role: [each["content"] for each in messages if each["role"] == role]
        for role in ("system", "user", "assistant", "tool")
    }
    count, item, zone = re.search(r"(\d+) (\w+), delivered to the (\w+)", said["user"][0]).groups()
    match said["tool"]:
        case []:
            return "First the price.", "price", {"item": item}
        case [price]:
            slips = rng.random() < (0.02 if said["system"] else 0.3)
            goods = int(count) * int(price) + (10 if slips else 0)
            return f"The goods cost {count} * {price} = {goods}.", "charge", {"amount": goods}
        case [_, _]:
            other = "south" if zone == "north" else "north"
            return "Now the delivery.", "deliver", {"zone": other if rng.random() < 0.1 else zone}
    goods, fee = int(said["assistant"][1].split()[-1].rstrip(".")), int(said["tool"][2])
    return f"With delivery, {goods} + {fee} = {goods + fee}.", None, None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        text, tool, arguments = next_turn(messages)
        message = {"role": "assistant", "content": text}
        if tool:
            function = {"name": tool, "arguments": json.dumps(arguments)}
            call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
            message["tool_calls"] = [call]
        self.send_response(200)
        self.end_headers()
        choice = {"message": message, "finish_reason": "tool_calls" if tool else "stop"}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


class Server(HTTPServer):
    timeout = 600

    def handle_timeout(self):
        raise SystemExit


if __name__ == "__main__":
    server = Server(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    if not os.fork():
        for stream in (1, 2):  # so that the shell need not wait for it
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        while True:
            server.handle_request()
