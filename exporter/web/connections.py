"""A bounded number of connections, in which those that stall make way for new ones."""

import asyncio
import re
import socket
import time
from collections.abc import Callable, Coroutine
from typing import Any

from exporter.errors import InputError, RunError

MAX_CONNECTIONS = 128
BACKLOG = 1024
GRACE_SECONDS = 0.25  # a connection that has stalled for less is never dropped
_POLL_SECONDS = 0.01


def listen(address: str) -> socket.socket:
    match = re.fullmatch(r"(?:\[([^\[\]\s]+)\]|([^:/\[\]\s]*)):([0-9]{1,5})", address)
    if not match or int(match[3]) > 65535:
        raise InputError(f"{address!r} is not a listen address; write it like 127.0.0.1:10787, [::1]:10787 or :10787")
    host, port = match[1] or match[2], int(match[3])
    both = host in ("", "::") and socket.has_dualstack_ipv6()
    try:
        if both or not host:
            family = socket.AF_INET6 if both else socket.AF_INET
        else:
            # For a name with both kinds of address, IPv4 wins, as in Prometheus.
            family = min(found[0] for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG, dualstack_ipv6=both)
    except socket.gaierror, UnicodeError:
        raise InputError(f"cannot listen on {address}: the host name does not resolve") from None
    except OSError as error:
        raise RunError(f"cannot listen on {address}: {str(error.strerror).partition(' (')[0]}") from None
    listener.setblocking(False)
    return listener


class Connections:
    def __init__(self) -> None:
        self._open: set[asyncio.Task[None]] = set()
        self._stalled: dict[asyncio.Task[Any], float] = {}  # since when; the longest is first

    @property
    def crowded(self) -> bool:
        return len(self._open) >= MAX_CONNECTIONS

    async def accept(
        self, listener: socket.socket, serve: Callable[[socket.socket, str], Coroutine[Any, Any, None]]
    ) -> None:
        """Serves each connection in a task of its own, until cancelled."""
        while True:
            try:
                connection, peer = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # out of descriptors, or the client has gone
                await asyncio.sleep(_POLL_SECONDS)
                continue
            task = asyncio.create_task(serve(connection, peer[0]))
            task.add_done_callback(self._forget)
            self._open.add(task)
            await asyncio.sleep(0)
            while len(self._open) > MAX_CONNECTIONS:
                await self._make_room()

    def mark(self, task: asyncio.Task[Any] | None, stalled: bool) -> None:
        """While the connection of this task is stalled, it may be dropped to make room."""
        if task in self._open:
            self._stalled.pop(task, None)
            self._stalled.update({task: time.monotonic()} if stalled else {})

    def _forget(self, task: asyncio.Task[None]) -> None:
        self.mark(task, stalled=False)
        self._open.discard(task)

    async def _make_room(self) -> None:
        task, since = next(iter(self._stalled.items()), (None, 0))
        if task and time.monotonic() - since > GRACE_SECONDS:
            task.cancel()
        await asyncio.wait(self._open, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
