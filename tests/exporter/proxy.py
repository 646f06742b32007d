"""A proxy in front of a real Prometheus, for the faults that it cannot be made to show."""

import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import requests


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.requests.append(self.form)
        with suppress(OSError):
            self.server.faults.get(self.form["query"], self.server.otherwise)(self)

    def upstream(self, **changes):
        with requests.Session() as session:
            session.trust_env = False
            return session.post(self.server.upstream + self.path, {**self.form, **changes}, timeout=60).content

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def keep_sending(self, piece, pause):
        for _ in range(1000):
            self.wfile.write(piece)
            time.sleep(pause)

    def date_time_string(self, timestamp=None):
        return formatdate(time.time() + self.server.skew, usegmt=True)

    def log_message(self, *arguments):
        pass


def forward(handler):
    handler.answer(200, handler.upstream())


@contextmanager
def proxy_to(prometheus, otherwise=forward):
    """`.faults` maps a query to the function that answers it, and `.skew` shifts the Date header."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.upstream, server.faults, server.requests, server.skew = prometheus.url, {}, [], 0
        server.otherwise, server.url = otherwise, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
