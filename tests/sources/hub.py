"""As much of the Hugging Face Hub as its file system needs, with the one dataset team/photos."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Hub(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.guard = None  # "private" or "gated": only the token "granted" gets past
        self.silent = None  # "repository", "tree" or "resolve": the requests that are never answered
        self.served = []  # the kind and size of each answer
        self.stopped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, rest = self.server, unquote(urlsplit(self.path).path).partition("/team/photos")[2]
        self.kind = rest.split("/")[1] if rest and not rest.startswith("/revision/") else "repository"
        name, form = rest.partition("/main/")[2], self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_stranger = self.headers.get("Authorization") != "Bearer granted"
        if self.kind == hub.silent:
            hub.stopped.wait()
        elif is_stranger and hub.guard == "private":
            self.answer(401, b"", "RepoNotFound")
        elif self.kind == "repository":
            self.answer(200, b'{"id": "team/photos"}')
        elif self.kind == "tree":
            self.describe(hub.files)
        elif self.kind == "paths-info":
            asked = json.loads(form) if form.startswith(b"{") else parse_qs(form.decode())
            self.describe([name for name in hub.files if name in asked["paths"]])
        elif is_stranger and hub.guard == "gated" and name != "README.md":
            self.answer(401, b"", "GatedRepo")
        elif name not in hub.files:
            self.answer(404, b"", "EntryNotFound")
        else:
            start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            part = hub.files[name][start : end + 1]
            self.answer(206 if part else 416, part)

    do_POST = do_GET

    def describe(self, names):
        files = {name: self.server.files[name] for name in names}
        listing = [
            {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha256(data).hexdigest()}
            for name, data in files.items()
        ]
        self.answer(200, json.dumps(listing).encode())

    def answer(self, status, body, code=None):
        self.server.served.append((self.kind, len(body)))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if code:
            self.send_header("X-Error-Code", code)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
