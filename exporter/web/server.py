"""An HTTP server on a thread of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from weakref import WeakValueDictionary

import h11

from exporter.errors import RunError
from exporter.web.connections import Connections, listen
from exporter.web.conversation import REQUEST_SECONDS, Conversation, Request, Response
from exporter.web.guard import Login, Passwords, Policy, PolicyFile

__all__ = ["Request", "Response", "WebServer"]

log = logging.getLogger(__name__)


def _refusal(status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(status, "text/plain; charset=utf-8", f"{HTTPStatus(status).phrase}\n".encode(), headers or {})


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
        try:
            loop = asyncio.new_event_loop()  # here, since it needs descriptors, and a thread cannot fail the start
        except OSError as error:
            raise RunError(f"cannot listen on {address}: {error.strerror}") from None
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run(), loop_factory=lambda: loop), name="web", daemon=True
        )

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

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
            with self._connections.stalling():
                async with asyncio.timeout(REQUEST_SECONDS):
                    transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=policy.context)
            if policy.admits(transport.get_extra_info("peercert")):
                client = Conversation(
                    reader, asyncio.StreamWriter(transport, protocol, reader, loop), self._connections
                )
                await self._converse(client, policy, peer)
                await client.close()
        except OSError as error:
            log.debug("the connection from %s ended: %s", peer, repr(error))
            # asyncio keeps the error, so its frames would form a cycle that holds the TLS buffers and the response.
            error.__traceback__ = error.__context__ = None
        except Exception:
            log.exception("a response failed")
        finally:
            if transport:
                transport.abort()

    async def _converse(self, client: Conversation, opened_under: Policy, peer: str) -> None:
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
        turn = self._turns.setdefault(("path", request.path), asyncio.Lock())
        # A queue for any other page makes way for scrapes.
        with nullcontext() if request.path == "/metrics" else self._connections.stalling():
            await turn.acquire()
        try:
            return await asyncio.wrap_future(self._handlers.submit(self._handle, request))
        except Exception:
            log.exception("a request for %r failed", request.path)
            return _refusal(500)
        finally:
            turn.release()

    async def _authenticate(self, request: Request, policy: Policy, peer: str) -> bool:
        login = Login.parse(request.headers.get("Authorization", ""), policy.config)
        if not login:
            return False
        if self._passwords.remembers(login):
            return True
        with self._connections.stalling():
            async with self._turns.setdefault(("peer", peer), asyncio.Lock()):
                return await asyncio.wrap_future(self._bcrypt.submit(self._passwords.verify, login))
