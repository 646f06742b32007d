"""One connection. aiohttp speaks HTTP on it; this adds the limits of time and size that it lacks."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import Any

from aiohttp import web

from exporter.web.connections import Connections
from exporter.web.messages import Request, Response

log = logging.getLogger(__name__)
# Its messages quote requests, which may hold a password.
logging.getLogger("aiohttp").setLevel(logging.CRITICAL)

REQUEST_SECONDS = 10  # for the TLS handshake, and from a request's first byte to its last
IDLE_SECONDS = 300
RESPONSE_SECONDS = 60
MAX_REQUEST_BYTES = 64 << 10
_SLICE_BYTES = 128 << 10
# A Python built for old systems, such as conda's, lacks the name. 25 is Linux's number for it.
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)

type Answer = Callable[[Client, Request], Awaitable[Response | None]]  # None ends the connection


class Client(web.RequestHandler):
    def __init__(self, answer: Answer, connections: Connections) -> None:
        """Cancelling the task that makes it must drop the connection."""
        server, loop = web.Server(self._respond, handler_cancellation=True), asyncio.get_running_loop()
        sizes: dict[str, Any] = dict.fromkeys(("max_line_size", "max_field_size"), MAX_REQUEST_BYTES)
        super().__init__(server, loop=loop, keepalive_timeout=IDLE_SECONDS, auto_decompress=False, **sizes)
        self.ended = asyncio.Event()
        self._answer, self._connections, self._owner = answer, connections, asyncio.current_task()
        self._received = 0  # bytes since the last request was complete
        self._too_large = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
        self._answering = False
        self._timer: asyncio.TimerHandle | None = None

    def stalls(self, stalled: bool) -> None:
        """While it does, it may be dropped to make room."""
        self._connections.mark(self._owner, stalled)

    def connection_made(self, transport: Any) -> None:
        transport.set_write_buffer_limits(high=1, low=0)  # one slice at a time
        # Otherwise the kernel holds megabytes for each client that does not read.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _SLICE_BYTES)
        super().connection_made(transport)

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._allow(None)
        self.ended.set()

    def data_received(self, data: bytes) -> None:
        if not self._received and not self._answering:
            self._allow(REQUEST_SECONDS)
        room, self._received = MAX_REQUEST_BYTES - self._received, self._received + len(data)
        super().data_received(data[: max(room, 0)])
        if 0 < room <= len(data):
            asyncio.get_running_loop().call_soon(self._refuse)  # after `_respond` has seen a head that is whole

    def _refuse(self) -> None:
        if self.transport and not self._answering:
            status = self._too_large
            self.transport.write(f"HTTP/1.1 {status} {status.phrase}\r\nContent-Length: 0\r\n\r\n".encode())
        self.force_close()

    def _allow(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self.ended.set)

    async def _respond(self, request: web.BaseRequest) -> web.StreamResponse:
        self._too_large = HTTPStatus.CONTENT_TOO_LARGE
        body = await request.content.read()
        self._received, self._too_large, self._answering = 0, HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, True
        self._allow(None)
        self.stalls(False)
        method, reply = "GET" if request.method == "HEAD" else request.method, web.StreamResponse()
        asked = Request(method, request.path or "/", request.headers, request.query, body)
        if not (response := await self._answer(self, asked)):
            self.force_close()
            return reply
        self._allow(RESPONSE_SECONDS)
        try:
            await self._send(request, response, reply)
        except Exception as error:
            log.log(logging.DEBUG if isinstance(error, OSError) else logging.ERROR, "a response failed", exc_info=True)
            raise
        self._answering = False
        self._allow(REQUEST_SECONDS if self._received else IDLE_SECONDS)
        self.stalls(True)
        return reply

    async def _send(self, request: web.BaseRequest, response: Response, reply: web.StreamResponse) -> None:
        pieces = [response.body] if isinstance(response.body, bytes) else response.body
        reply.set_status(response.status)
        reply.headers.update({"Content-Type": response.content_type, "Server": "anomaly-exporter", **response.headers})
        reply.content_length = sum(map(len, pieces)) if isinstance(pieces, Sequence) else None
        if self._connections.crowded or (reply.content_length is None and request.version < (1, 1)):
            reply.force_close()
        await reply.prepare(request)
        for data in _slices(pieces if request.method != "HEAD" else ()):
            self.stalls(True)
            await reply.write(data)
            await request.writer.drain()
            self.stalls(False)
            await asyncio.sleep(0)  # a fast reader must not keep the loop to itself


def _slices(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Of even size: a large write would be buffered for a slow client, and each small one waits for the GIL."""
    parts: list[memoryview] = []
    room = _SLICE_BYTES
    for piece in (memoryview(whole) for whole in pieces):
        while len(piece) >= room:
            yield b"".join([*parts, piece[:room]])
            piece, parts, room = piece[room:], [], _SLICE_BYTES
        parts.append(piece)
        room -= len(piece)
    if room < _SLICE_BYTES:
        yield b"".join(parts)
