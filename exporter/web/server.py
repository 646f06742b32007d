"""An HTTP server on a thread of its own."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from exporter.errors import RunError
from exporter.web.client import REQUEST_SECONDS, Client
from exporter.web.connections import Connections, listen
from exporter.web.guard import Login, Passwords, Policy, PolicyFile
from exporter.web.messages import Request, Response, refusal

log = logging.getLogger(__name__)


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
        # A page may wait for Prometheus, so scrapes and probes have threads of their own.
        self._handlers, self._pages = ThreadPoolExecutor(3, "web"), ThreadPoolExecutor(6, "page")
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
        for workers in (self._handlers, self._pages, self._bcrypt):
            workers.shutdown(wait=False, cancel_futures=True)

    async def _run(self) -> None:
        accepting = asyncio.create_task(self._connections.accept(self._listener, self._serve))
        with suppress(asyncio.CancelledError):
            await asyncio.wrap_future(self._stopped)
        accepting.cancel()

    async def _serve(self, connection: socket.socket, peer: str) -> None:
        policy, transport = self._policies.current(), None
        client = Client(partial(self._answer, policy, peer), self._connections)
        client.stalls(True)
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                loop = asyncio.get_running_loop()
                transport, _ = await loop.connect_accepted_socket(lambda: client, connection, ssl=policy.context)
            await client.ended.wait()
        except OSError as error:
            log.debug("the connection from %s ended: %s", peer, repr(error))
            # asyncio keeps the error, so its frames would form a cycle that holds the TLS buffers.
            error.__traceback__ = error.__context__ = None
        finally:
            if transport:
                transport.abort()

    async def _answer(self, opened_under: Policy, peer: str, client: Client, request: Request) -> Response | None:
        policy = self._policies.current()
        if policy.context is not opened_under.context:
            return None  # the client must shake hands again, under the new rules
        if not (client.transport and policy.admits(client.transport.get_extra_info("peercert"))):
            return None
        if policy.config.basic_auth_users and not await self._authenticate(client, request, policy, peer):
            response = refusal(401, {"WWW-Authenticate": "Basic"})
        else:
            response = await self._in_turn(client, request)
        added = {str(name): value for name, value in policy.config.http_server_config.headers.items()}
        return replace(response, headers={**response.headers, **added})

    async def _in_turn(self, client: Client, request: Request) -> Response:
        client.stalls(request.path != "/metrics")  # a queue for any other page makes way for scrapes
        async with self._turns.setdefault(("path", request.path), asyncio.Lock()):
            client.stalls(False)
            try:
                workers = self._handlers if request.path.startswith(("/metrics", "/-/")) else self._pages
                return await _even_if_cancelled(workers.submit(self._handle, request))
            except Exception:
                log.exception("a request for %r failed", request.path)
                return refusal(500)

    async def _authenticate(self, client: Client, request: Request, policy: Policy, peer: str) -> bool:
        login = Login.parse(request.headers.get("Authorization", ""), policy.config)
        if not login:
            return False
        if self._passwords.remembers(login):
            return True
        client.stalls(True)
        async with self._turns.setdefault(("peer", peer), asyncio.Lock()):
            return await asyncio.wrap_future(self._bcrypt.submit(self._passwords.verify, login))


async def _even_if_cancelled(work: Future[Response]) -> Response:
    """A client that hangs up must not give up its turn while its page still takes a thread."""
    waiting = asyncio.wrap_future(work)
    try:
        return await asyncio.shield(waiting)
    finally:
        await asyncio.wait([waiting])
