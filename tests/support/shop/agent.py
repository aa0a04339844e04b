"""A small agent that quotes for a garden shop with three tools. It needs no model and no network.

    python examples/shop/agent.py > runs.jsonl            # 40 tasks, 3 trials of each
    python examples/shop/agent.py --fixed > new.jsonl     # after mending its sums

Seeded chance stands in for a model's sampling. It has two faults: it sometimes multiplies wrongly,
and it sometimes asks for the delivery fee of the wrong zone.
"""

import json
import sys
from random import Random

ITEMS, ZONES = {"trays": 38, "pots": 17, "rakes": 26, "hoses": 43}, {"north": 12, "south": 19}
TOOLS = {
    "stock": lambda item: 99,
    "price": lambda item: ITEMS[item],
    "fee": lambda zone: ZONES[zone],
}


def task(number):
    rng = Random(number)
    return {
        "item": rng.choice([*ITEMS]),
        "count": rng.randint(11, 29),
        "zone": rng.choice([*ZONES]),
    }


def next_turn(order, messages, rng, slips):
    """What the agent says next, and the tool that it calls, if any."""
    said = [each["content"] for each in messages if each["role"] == "assistant"]
    results = [int(each["content"]) for each in messages if each["role"] == "tool"]
    if len(said) == 0:
        return "I will see what is in stock.", "stock", {"item": order["item"]}
    if len(said) == 1:
        return "There are enough. Now the price.", "price", {"item": order["item"]}
    if len(said) == 2:
        goods = order["count"] * results[1] + (10 if rng.random() < slips else 0)
        zone = order["zone"] if rng.random() > 0.1 else next(z for z in ZONES if z != order["zone"])
        return f"The goods cost {order['count']} * {results[1]} = {goods}.", "fee", {"zone": zone}
    goods = int(said[2].split()[-1].rstrip("."))
    return f"With delivery, {goods} + {results[2]} = {goods + results[2]}.", None, None


def go_on(order, messages, seed, slips=0.3):
    """Run the agent on from these messages. Give the whole run, and whether its quote is right."""
    rng, messages = Random(seed), list(messages)
    while messages[-1]["role"] != "assistant":
        text, tool, arguments = next_turn(order, messages, rng, slips)
        messages.append({"role": "assistant", "content": text})
        if tool:
            call, function = (
                f"call_{len(messages)}",
                {"name": tool, "arguments": json.dumps(arguments)},
            )
            messages[-1]["tool_calls"] = [{"id": call, "type": "function", "function": function}]
            messages.append(
                {"role": "tool", "tool_call_id": call, "content": str(TOOLS[tool](**arguments))}
            )
    right = order["count"] * ITEMS[order["item"]] + ZONES[order["zone"]]
    return {"passed": messages[-1]["content"].endswith(f"= {right}."), "messages": messages}


if __name__ == "__main__":
    slips = 0.02 if "--fixed" in sys.argv else 0.3
    for number in range(40):
        order = task(number)
        asked = "Quote for {count} {item}, delivered to the {zone} zone.".format(**order)
        for trial in range(3):
            run = go_on(
                order, [{"role": "user", "content": asked}], f"{number}/{trial}/{slips}", slips
            )
            print(
                json.dumps(
                    {
                        "id": f"order{number}-{trial}",
                        "group": f"order{number}",
                        "order": order,
                        **run,
                    }
                )
            )
