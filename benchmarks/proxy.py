"""What the proxy adds to a call, beside Timefork's; what a replay costs; and a recording's size.

    python benchmarks/proxy.py [--timefork PATH]

The provider is a local server that answers at once. Each request has about 10 kB.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from slipfinder._cli.record import commands_for
from slipfinder._models.meter import Meter
from slipfinder._replay.agent.runs import agent_for
from slipfinder._replay.agent.session import Script

AGENT = """
import json, os, random, sys, time
from http.client import HTTPConnection
from urllib.parse import urlsplit
mode, turns, log = sys.argv[1], int(sys.argv[2]), sys.argv[3]
url, rng, times = urlsplit(os.environ["OPENAI_BASE_URL"]), random.Random(0), []
server, messages = HTTPConnection(url.netloc), []
for turn in range(turns):
    messages = messages if mode == "grows" else messages[-40:]
    messages.append({"role": "user", "content": rng.randbytes(200).hex()})
    body = json.dumps({"model": "m", "messages": messages, "stream": mode == "stream"}).encode()
    start = time.perf_counter()
    headers = {"Content-Type": "application/json"}
    server.request("POST", f"{url.path}/chat/completions", body, headers)
    response = server.getresponse()
    response.read(1) if mode == "stream" else response.read()
    times.append(time.perf_counter() - start)
    response.read()
    messages.append({"role": "assistant", "content": "Done."})
    time.sleep(0 if mode == "grows" else 0.005)  # a tool's work
json.dump({"times": times, "last": len(body)}, open(log, "w"))
"""


class Provider(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        streams = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["stream"]
        said = {"delta" if streams else "message": {"role": "assistant", "content": "Done."}}
        choices = [said | {"index": 0, "finish_reason": "stop"}]
        text = json.dumps({"id": os.urandom(12).hex(), "choices": choices})
        body = (f"data: {text}\n\ndata: [DONE]\n\n" if streams else text).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def agent(mode, turns):
    return [sys.executable, "-S", "agent.py", mode, str(turns), str(Path("../log").resolve())]


def logged(*command):
    Path("../runs.jsonl").unlink(missing_ok=True)
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return json.loads(Path("../log").read_text())


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timefork", type=lambda path: str(Path(path).absolute()))
    given = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ |= {"OPENAI_BASE_URL": f"{url}/v1", "TIMEFORK_UPSTREAM_OPENAI": url}
    os.environ["TIMEFORK_UPSTREAM_DEFAULT"] = url
    ours = sys.executable, "-m", "slipfinder", "record", "--out", "../runs.jsonl", "--"
    ways = {"direct": (), "slipfinder": ours}
    ways |= {"Timefork": (given.timefork, "record", "--")} if given.timefork else {}
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/work")
        os.chdir(f"{folder}/work")
        Path("agent.py").write_text(AGENT)
        for mode in ("whole", "stream"):
            times = {name: [] for name in ways}
            for _ in range(3):
                for name, start in ways.items():
                    times[name] += logged(*start, *agent(mode, 100))["times"]
            direct = median(times.pop("direct"))
            added = (
                f"{name} {1000 * (median(own) - direct):.1f} ms" for name, own in times.items()
            )
            print(f"Added to a call that is {mode}: {', '.join(added)}")
        subprocess.run(["rm", "-rf", ".timefork"], check=True)
        words = agent("grows", 10)
        with agent_for(commands_for(words, None, None, 60), Meter()) as running:
            first = running.run("")
            script = Script(first.session.tape, first.folder, 10, goes_on=False)
            extra = [
                seconds(lambda: running.run("", script)) - seconds(lambda: logged(*words))
                for _ in range(30)
            ]
        print(f"A replay of 10 turns, beyond the agent's own time: {1000 * median(extra):.0f} ms")
        last = logged(*ours, *agent("grows", 500))["last"]
        print(f"500 turns, to their last request: {os.path.getsize('../runs.jsonl') / last:.2f}")


if __name__ == "__main__":
    main()
