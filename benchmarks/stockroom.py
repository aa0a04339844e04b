"""An agent that fills eight orders with two tools, in 16 turns. It gets its task's seed on stdin.

A wrong pick cannot be undone, and the first wrong call is known by rule.
"""

import json
import os
import re
import sys
from http.client import HTTPConnection
from random import Random
from urllib.parse import urlsplit

ITEMS = [
    "nails",
    "bolts",
    "hooks",
    "brushes",
    "lamps",
    "ropes",
    "tiles",
    "mugs",
    "hinges",
    "gloves",
    "drills",
    "boxes",
]
SHOWN, ORDERS = 3, 8


def orders_of(seed):
    """Each one's count, item and shelf. The first few are worked examples."""
    rng = Random(seed)
    items = rng.sample(ITEMS, SHOWN + ORDERS)
    return [(rng.randint(2, 99), item, f"S{rng.randint(10, 99)}") for item in items]


def right_calls(orders):
    return [c for n, item, shelf in orders for c in (f"find({item})", f"pick({shelf}, {n})")]


def asked(order):
    return f"Order: {order[0]} {order[1]}" if order else "That is all."


def next_turn(messages):
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    request = {"model": "m", "messages": messages, "temperature": 0.7, "max_tokens": 12}
    request |= {"top_k": 0, "top_p": 1, "min_p": 0, "stop": ["\n"]}
    server = HTTPConnection(url.netloc)
    server.request("POST", f"{url.path}/chat/completions", json.dumps(request))
    return json.load(server.getresponse())["choices"][0]["message"]["content"].strip()


def main():
    orders = orders_of(json.load(sys.stdin)["id"])
    shelves, shown = {item: shelf for _, item, shelf in orders}, right_calls(orders[:SHOWN])
    messages = [{"role": "system", "content": "For each order, find the item, and then pick it."}]
    messages.append({"role": "user", "content": asked(orders[0])})
    picks = []
    for turn in range(2 * len(orders) + 2):
        call = shown[turn] if turn < len(shown) else next_turn(messages)
        if call.startswith("pick("):
            picks.append(call)
            result = asked(orders[len(picks)] if len(picks) < len(orders) else None)
        elif (found := re.fullmatch(r"find\((\w+)\)", call)) and found[1] in shelves:
            result = f"{found[1]} are on {shelves[found[1]]}"
        else:
            result = "Not found."
        if len(picks) == len(orders):
            break
        messages += [{"role": "assistant", "content": call}, {"role": "user", "content": result}]
    sys.exit(picks != right_calls(orders)[1::2])


if __name__ == "__main__":
    main()
