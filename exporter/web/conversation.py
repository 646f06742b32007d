"""HTTP on one connection, within limits of time and size. h11 speaks the protocol."""

import asyncio
import re
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import unquote

import h11
from requests.structures import CaseInsensitiveDict

from exporter.web.connections import Connections

REQUEST_SECONDS = 10  # for the TLS handshake, and from a request's first byte to its last
IDLE_SECONDS = 300
RESPONSE_SECONDS = 60
MAX_REQUEST_BYTES = 64 << 10
_SLICE_BYTES = 128 << 10
# A Python built for old systems, such as conda's, lacks the name. 25 is Linux's number for it.
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)


@dataclass(frozen=True)
class Request:
    method: str  # a HEAD request arrives as GET, and its body is not sent
    path: str  # decoded, without the query
    headers: Mapping[str, str]  # names match in any case


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    body: bytes | Iterable[bytes]
    headers: Mapping[str, str] = field(default_factory=dict)


class Conversation:
    """One connection's requests and responses."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, connections: Connections) -> None:
        self._reader = reader
        self._writer = writer
        self._connections = connections
        self._http = h11.Connection(h11.SERVER, MAX_REQUEST_BYTES)
        writer.transport.set_write_buffer_limits(high=1, low=0)  # one slice at a time
        connection = writer.get_extra_info("socket")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Otherwise the kernel holds megabytes for each client that does not read.
        connection.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _SLICE_BYTES)

    async def receive(self) -> Request | None:
        """The next request, whose body is ignored, or None if the connection has ended."""
        if self._http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self._http.start_next_cycle()
        if self._http.our_state is not h11.IDLE:
            return None
        head, size = None, 0
        with self._connections.stalling():
            async with asyncio.timeout(IDLE_SECONDS) as limit:
                while not isinstance(event := self._http.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
                    if isinstance(event, h11.Request):
                        head = event
                    elif event is h11.NEED_DATA:
                        if size >= MAX_REQUEST_BYTES:
                            raise h11.RemoteProtocolError("too large", 413 if head else 431)
                        data = await self._reader.read(MAX_REQUEST_BYTES - size)
                        if not size:
                            limit.reschedule(asyncio.get_running_loop().time() + REQUEST_SECONDS)
                        size += len(data)
                        self._http.receive_data(data)
        return _request_of(head) if head else None

    async def send(self, response: Response, headers: Mapping[str, str], with_body: bool = True) -> None:
        pieces = [response.body] if isinstance(response.body, bytes) else response.body
        fields = {"Content-Type": response.content_type, **response.headers, **headers}
        if isinstance(pieces, Sequence):
            fields["Content-Length"] = str(sum(map(len, pieces)))
        reason = HTTPStatus(response.status).phrase
        async with asyncio.timeout(RESPONSE_SECONDS):
            await self._write(h11.Response(status_code=response.status, reason=reason, headers=list(fields.items())))
            for data in _slices(pieces if with_body else ()):
                await self._write(h11.Data(data))
            await self._write(h11.EndOfMessage())

    async def close(self) -> None:
        """Lets the end of the last response reach the client."""
        self._writer.close()
        with self._connections.stalling():
            async with asyncio.timeout(RESPONSE_SECONDS):
                await self._writer.wait_closed()

    async def _write(self, event: h11.Response | h11.Data | h11.EndOfMessage) -> None:
        self._writer.write(self._http.send(event))
        with self._connections.stalling():
            await self._writer.drain()
        await asyncio.sleep(0)  # a fast reader must not keep the loop to itself


def _request_of(head: h11.Request) -> Request:
    headers: CaseInsensitiveDict[str] = CaseInsensitiveDict()
    for raw_name, raw_value in head.headers:
        name, value = raw_name.decode(), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    path = re.sub(r"^https?://[^/]*|\?.*", "", head.target.decode())
    return Request(head.method.decode(), unquote(path) or "/", headers)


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
