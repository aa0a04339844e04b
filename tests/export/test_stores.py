"""`annotate`, against a stand-in for Langfuse's published API, and against a real Phoenix."""

import base64
import json
import os
import socket
import subprocess
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

# CreateScoreRequest, as Langfuse's API description has it.
FIELDS = {"id", "traceId", "sessionId", "observationId", "name", "value", "comment", "dataType"}
KEY = "Basic " + base64.b64encode(b"pk-1:sk-secret").decode()


class Langfuse(BaseHTTPRequestHandler):
    """A score replaces another only if their ids and their dates match."""

    def do_GET(self):
        own = [day for name, day in self.server.scores if self.path.endswith(f"/v2/scores/{name}")]
        self.answer(200 if own else 404, {"timestamp": own and own[0]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        (event,) = body.get("batch", [{"body": body, "timestamp": self.server.today}])
        score = event["body"]
        is_valid = {"name", "value"} <= score.keys() <= FIELDS and isinstance(score["value"], str)
        if not is_valid or score["traceId"] == "bad":
            return self.answer(400, f"you sent {self.headers['authorization']}")
        self.server.scores[score["id"], event["timestamp"]] = score
        self.answer(200, {"errors": []} if "batch" in body else {"id": score["id"]})

    def answer(self, status, content):
        self.server.keys.append(self.headers["authorization"])
        text = content if isinstance(content, str) else json.dumps(content)
        if self.path.startswith("/login"):
            status, text = 200, "<html>Sign in</html>"
        elif self.path.startswith("/moved"):
            status = 302
        elif self.headers["authorization"] != KEY:
            status = 401
        elif len(self.server.keys) <= self.server.busy:
            status = 429
        self.send_response(status)
        self.send_header("location", "/api/public/scores")
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def langfuse(monkeypatch):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-1")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-secret")
    with ThreadingHTTPServer(("127.0.0.1", 0), Langfuse) as server:
        server.scores, server.keys, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        server.today, server.busy = "2026-01-01", 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def line(trace):
    steps = [
        {"text": "", "source": {"messages": [], "trace_id": trace, "span_id": f"s{n}"}}
        for n in (1, 2)
    ]
    return {"id": trace, "verdict": "slip", "suspect": 2, "steps": steps, "reason": "A false sum."}


def test_a_score_lies_on_the_suspects_span_once(cli, write, langfuse):
    path = write([line("bad"), line("t1"), line("t2") | {"steps": [{}, {}]}])
    langfuse.busy = 3
    for langfuse.today in ("2026-01-01", "2026-01-02"):
        done = cli("annotate", path, "--to", "langfuse", "--url", langfuse.url)
    (score,) = langfuse.scores.values()
    assert (score["traceId"], score["observationId"], score["value"]) == ("t1", "s2", "slip")
    assert "A false sum." in score["comment"]
    assert (done.status, "bad: the store answers 400: you sent [key]" in done.err) == (2, True)
    assert "Annotated 1 of 3 traces. 1 have no suspect with a span id." in done.err


@pytest.mark.parametrize("store", ["phoenix", "langfuse"])
def test_a_login_page_is_no_success(cli, write, langfuse, store):
    done = cli("annotate", write([line("t1")]), "--to", store, "--url", f"{langfuse.url}/login")
    assert (done.status, "login page" in done.err) == (2, True)


@pytest.mark.parametrize(
    "url",
    ["http://[", "http://127.0.0.1:99999", "http://[:::]", "http://a..b", "http://127.0.0.1/ é"],
)
def test_a_malformed_url_is_refused(cli, write, critic, url):
    done = cli("annotate", write([line("t1")]), "--to", "phoenix", "--url", url)
    assert (done.status, "--url should be" in done.err) == (2, True)
    assert "give a base URL" in critic(url).err


def test_a_key_goes_to_no_other_host(cli, write, langfuse, monkeypatch):
    command = "annotate", write([line("t1")]), "--to", "langfuse", "--url"
    assert "redirects" in cli(*command, f"{langfuse.url}/moved").err
    monkeypatch.setenv("LANGFUSE_HOST", "https://langfuse.example")
    assert "names another host" in cli(*command, langfuse.url).err
    assert (langfuse.keys, langfuse.scores) == ([KEY, None], {})


def test_a_file_without_spans_or_verdicts_is_refused(cli, write):
    to = "--to", "phoenix", "--url", "http://127.0.0.1"
    assert (
        "no suspect has a span id"
        in cli("annotate", write([line("t") | {"steps": [{}, {}]}]), *to).err
    )
    assert ":1: it is no line of" in cli("annotate", write([{"steps": ["a"]}]), *to).err


def ask(url, body=None):
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), {"content-type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=10) as answer:
        return answer.read().decode()


def soon(action, seconds=240):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := action():
                return found
        except OSError:
            pass
        time.sleep(0.5)
    pytest.fail("Phoenix did not answer")


@pytest.fixture
def phoenix(tmp_path):
    if "PHOENIX" not in os.environ:
        pytest.skip("needs $PHOENIX, as .ci/run sets it")
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        port, grpc = (str(each.getsockname()[1]) for each in (one, two))
    own = {"HOST": "127.0.0.1", "PORT": port, "GRPC_PORT": grpc, "WORKING_DIR": str(tmp_path)}
    own |= {"TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false"}
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | {
        f"PHOENIX_{k}": v for k, v in own.items()
    }
    with subprocess.Popen([os.environ["PHOENIX"], "serve"], env=env) as server:
        try:
            soon(lambda: server.poll() is not None or ask(f"http://127.0.0.1:{port}/healthz"))
            assert server.returncode is None, "Phoenix did not start"
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def span(number, history, said):
    attributes = {"openinference.span.kind": "LLM"}
    for side, messages in (("input", history), ("output", [("assistant", said)])):
        for n, (role, content) in enumerate(messages):
            at = f"llm.{side}_messages.{n}.message"
            attributes |= {f"{at}.role": role, f"{at}.content": content}
    return {
        "name": "chat",
        "context": {"trace_id": "ab" * 16, "span_id": f"{number:016x}"},
        "span_kind": "LLM",
        "start_time": f"2026-01-01T00:00:0{number}Z",
        "end_time": f"2026-01-01T00:00:0{number}.5Z",
        "status_code": "OK",
        "attributes": attributes,
    }


@pytest.mark.slow
def test_the_whole_round_with_a_real_phoenix(cli, write, phoenix):
    history, spans = [("user", "What do 14 trays cost?")], []
    for number, said in enumerate(["I need the price.", "14 * 38 = 522.", "It is 522."], 1):
        spans.append(span(number, history, said))
        history = [*history, ("assistant", said), ("user", f"Go on, {number}.")]
    project = f"{phoenix}/v1/projects/default"
    ask(f"{project}/spans", {"data": spans})
    soon(lambda: len(json.loads(ask(f"{project}/spans"))["data"]) == 3, 30)
    located = cli(
        "locate", write(ask(f"{project}/spans")), "--check", "arithmetic", "--json"
    ).rows()
    for lines in ([located[0] | {"suspect": 3}], located, located):  # the suspect moves
        assert cli("annotate", write(lines), "--to", "phoenix", "--url", phoenix).status == 0
    asked = "&".join(f"span_ids={each['context']['span_id']}" for each in spans)
    (found,) = json.loads(ask(f"{project}/span_annotations?{asked}"))["data"]
    assert (found["span_id"], found["result"]["label"]) == (f"{2:016x}", "slip")
    assert "14 * 38 = 522 is false" in found["result"]["explanation"]
