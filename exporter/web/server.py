"""An HTTP server on a thread of its own. asyncio holds the connections, and h11 speaks the protocol."""

import asyncio
import logging
import re
import socket
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote
from weakref import WeakValueDictionary

import h11
from requests.structures import CaseInsensitiveDict

from exporter.web.connections import Connections, listen
from exporter.web.guard import Login, Passwords, Policy, PolicyFile

log = logging.getLogger(__name__)

REQUEST_SECONDS = 10  # for the TLS handshake, and from a request's first byte to its last
IDLE_SECONDS = 300
RESPONSE_SECONDS = 60
MAX_REQUEST_BYTES = 64 << 10
_SLICE_BYTES = 256 << 10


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


def _refusal(status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(status, "text/plain; charset=utf-8", f"{HTTPStatus(status).phrase}\n".encode(), headers or {})


class _Client:
    """One connection's requests and responses."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, connections: Connections) -> None:
        self._reader = reader
        self._writer = writer
        self._connections = connections
        self._http = h11.Connection(h11.SERVER)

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
            for piece in pieces if with_body else ():
                for start in range(0, len(piece), _SLICE_BYTES):
                    await self._write(h11.Data(piece[start : start + _SLICE_BYTES]))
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


class WebServer:
    """Takes the port at once, and answers between `start` and `stop`."""

    def __init__(self, address: str, web_config: Path | None, handle: Callable[[Request], Response]) -> None:
        self._policies = PolicyFile(web_config)
        self._listener = listen(address)
        host, port = self._listener.getsockname()[:2]
        host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"{'https' if self._policies.current().context else 'http'}://{host}:{port}"
        self._handle = handle
        self._connections = Connections()
        self._passwords = Passwords()
        self._handlers = ThreadPoolExecutor(4, "web")
        self._bcrypt = ThreadPoolExecutor(1, "bcrypt")
        # Requests for one path take turns, as do one address's password checks, so a flood delays only its like.
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._stopped: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), name="web", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.cancel()
        if self._thread.is_alive():
            self._thread.join()
        self._listener.close()
        for workers in (self._handlers, self._bcrypt):
            workers.shutdown(wait=False, cancel_futures=True)

    async def _run(self) -> None:
        accepting = asyncio.create_task(self._connections.accept(self._listener, self._serve))
        with suppress(asyncio.CancelledError):
            await asyncio.wrap_future(self._stopped)
        accepting.cancel()

    async def _serve(self, connection: socket.socket, peer: str) -> None:
        loop = asyncio.get_running_loop()
        policy = self._policies.current()
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport = None
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._connections.stalling():
                async with asyncio.timeout(REQUEST_SECONDS):
                    transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=policy.context)
            if policy.admits(transport.get_extra_info("peercert")):
                client = _Client(reader, asyncio.StreamWriter(transport, protocol, reader, loop), self._connections)
                await self._converse(client, policy, peer)
                await client.close()
        except OSError as error:
            log.debug("the connection from %s ended: %r", peer, error)
        except Exception:
            log.exception("a response failed")
        finally:
            if transport:
                transport.abort()

    async def _converse(self, client: _Client, opened_under: Policy, peer: str) -> None:
        try:
            while request := await client.receive():
                policy = self._policies.current()
                if policy.context is not opened_under.context:
                    return  # the client must shake hands again, under the new rules
                response = await self._answer(request, policy, peer)
                headers = {str(name): value for name, value in policy.config.http_server_config.headers.items()}
                if self._connections.crowded:
                    headers["Connection"] = "close"
                await client.send(response, headers, with_body=request.method != "HEAD")
        except h11.RemoteProtocolError as error:
            with suppress(h11.LocalProtocolError):
                await client.send(_refusal(error.error_status_hint), {"Connection": "close"})

    async def _answer(self, request: Request, policy: Policy, peer: str) -> Response:
        if policy.config.basic_auth_users and not await self._authenticate(request, policy, peer):
            return _refusal(401, {"WWW-Authenticate": "Basic"})
        if request.method == "HEAD":
            request = replace(request, method="GET")
        try:
            async with self._turns.setdefault(("path", request.path), asyncio.Lock()):
                return await asyncio.wrap_future(self._handlers.submit(self._handle, request))
        except Exception:
            log.exception("a request for %r failed", request.path)
            return _refusal(500)

    async def _authenticate(self, request: Request, policy: Policy, peer: str) -> bool:
        login = Login.parse(request.headers.get("Authorization", ""), policy.config)
        if not login:
            return False
        if self._passwords.remembers(login):
            return True
        with self._connections.stalling():
            async with self._turns.setdefault(("peer", peer), asyncio.Lock()):
                return await asyncio.wrap_future(self._bcrypt.submit(self._passwords.verify, login))
