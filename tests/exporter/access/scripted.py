"""An HTTP server that does what a test scripts, for the faults that a real one cannot be made to show."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Call(BaseHTTPRequestHandler):
    """One request: `.command`, `.path`, `.headers`, `.body`. Answer with `.reply()`, `.raw()` or `.repeat()`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(
            SimpleNamespace(
                method=self.command,
                path=self.path,
                headers=self.headers,
                body=self.body,
                port=self.client_address[1],
                time=time.monotonic(),
                certificate=self.server.context and self.connection.getpeercert(),
            )
        )
        self.server.script(self)

    do_POST = do_CONNECT = do_GET

    def reply(self, status=200, body=b"", headers=None):
        fields = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{fields}Content-Length: {len(body)}\r\n\r\n".encode() + body)

    def raw(self, data):
        self.close_connection = True
        self.wfile.write(data)

    def repeat(self, start, piece, pause=0.0):
        """Until the client hangs up."""
        self.raw(start)
        while not self.server.closed.wait(pause):
            self.wfile.write(piece)

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    def __init__(self, script=Call.reply, context=None):
        super().__init__(("127.0.0.1", 0), Call)
        self.script = script
        self.context = context
        self.calls = []
        self.closed = threading.Event()
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.server_port}"
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
