"""A server on loopback that answers as it is told to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def scripted(answer, wait="1", models=None, seen=None):
    """`answer(body)` gives a status and the content: JSON, bytes, or an iterator of bytes.

    `models()` gives the entries of /models. `seen` collects each request's path and headers.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(*((200, {"data": models()}) if models else (404, {})))

        def do_POST(self):
            self.reply(*answer(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

        def reply(self, status, content):
            if seen is not None:
                seen.append(
                    (self.path, {key.lower(): value for key, value in self.headers.items()})
                )
            if isinstance(content, dict):
                content = json.dumps(content).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Retry-After", wait if status == 429 else "0.01")
                self.end_headers()
                for piece in [content] if isinstance(content, bytes) else content:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}/v1"
        finally:
            http.shutdown()
