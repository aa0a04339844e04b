"""An ordinary agent, which quotes for a garden shop. It gets an order on stdin.

It calls the model at OPENAI_BASE_URL, and exits with 0 if its quote is right. With --careful, its
prompt asks the model to check its work.
"""

import json
import os
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

PRICES, FEES = {"trays": 38, "pots": 17, "rakes": 26, "hoses": 43}, {"north": 12, "south": 19}
order, bill = json.load(sys.stdin), []


def price(item):
    return PRICES[item]


def charge(amount):
    bill.append(amount)
    return "added"


def deliver(zone):
    bill.append(FEES[zone])
    return FEES[zone]


def next_turn(messages):
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    server = HTTPConnection(url.netloc)
    request = json.dumps({"model": "shop", "messages": messages})
    server.request("POST", f"{url.path}/chat/completions", request)
    return json.load(server.getresponse())["choices"][0]["message"]


asked = "Quote for {count} {item}, delivered to the {zone} zone.".format(**order)
messages = [{"role": "system", "content": "Check your sums."}] if "--careful" in sys.argv else []
messages += [{"role": "user", "content": asked}]
messages.append(next_turn(messages))
while calls := messages[-1].get("tool_calls"):
    for call in calls:
        tool = {"price": price, "charge": charge, "deliver": deliver}[call["function"]["name"]]
        result = tool(**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
    messages.append(next_turn(messages))
print(messages[-1]["content"])
sys.exit(sum(bill) != order["count"] * PRICES[order["item"]] + FEES[order["zone"]])
