"""An agent with no library, which starts fast. With --helpers, two conversations run at once."""

import json
import os
import sys
import time
from http.client import HTTPConnection
from random import random
from threading import Thread
from urllib.parse import urlsplit

import desk


def ask(**request):
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    for _ in range(2):
        server, body = HTTPConnection(url.netloc), json.dumps(request | {"model": "m"})
        server.request("POST", f"{url.path}/chat/completions", body, headers)
        if (response := server.getresponse()).status == 200:
            (choice,) = json.load(response)["choices"]
            assert not choice.get("logprobs")
            return choice["message"]
    sys.exit("The model gave no reply.")


def work(task):
    messages = [{"role": "user", "content": task}]
    for _ in range(5):
        time.sleep(random() / 100 if "--helpers" in sys.argv else 0)
        system = {"role": "system", "content": desk.prompt()}
        messages.append(ask(messages=[system, *messages], tools=desk.SCHEMAS))
        for call in messages[-1].get("tool_calls") or ():
            result = desk.TOOLS[call["function"]["name"]](
                **json.loads(call["function"]["arguments"])
            )
            result += os.environ.get("ALSO", "")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if messages[-1]["role"] == "assistant":
            return


if "--title" in sys.argv:
    ask(messages=[{"role": "user", "content": "Give a title to: You took C99"}])
if "--helpers" in sys.argv:
    helpers = [Thread(target=work, args=[f"Help {name}."]) for name in ("Ann", "Ben")]
    for each in helpers:
        each.start()
    for each in helpers:
        each.join()
    sys.exit(desk.taken != ["C14", "C14"])
work(sys.stdin.read() or desk.TASK)
desk.finish()
