"""A time limit for a whole request. Socket timeouts are for each read, so a server that drips bytes defeats them."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from exporter.lanes import Lane
from exporter.transport.failures import FAILURES, TransportError, describe

_WATCHDOG = Lane("deadlines", 1)


class Deadline:
    """Shuts down the watched socket when the time is up, which wakes whatever waits on it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        _WATCHDOG.add(self._expire, seconds)

    def remaining(self) -> float:
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise TransportError(f"no complete reply within the timeout of {self._seconds:g}s") from None
        return seconds

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Turns every failure into a TransportError."""
        try:
            yield
        except FAILURES as failure:
            self.remaining()
            raise TransportError(describe(failure)) from None
        self.remaining()  # a socket that was shut down can look like the proper end of a reply

    def connect(self, open_socket: Callable[[], socket.socket]) -> socket.socket:
        """Connects on another thread, because nothing interrupts a name lookup."""
        opened: Future[socket.socket] = Future()

        def attempt() -> None:
            try:
                opened.set_result(open_socket())
            except Exception as error:
                opened.set_exception(error)

        threading.Thread(target=attempt, name="connect", daemon=True).start()
        connection = opened.result(self.remaining())
        self.watch(connection)
        return connection

    def watch(self, connection: socket.socket) -> None:
        # A duplicate, because TLS takes the descriptor away from the original.
        self._replace(socket.socket(fileno=socket.dup(connection.fileno())))
        self.remaining()

    def close(self) -> None:
        self._replace(None)

    def _replace(self, duplicate: socket.socket | None) -> None:
        with self._lock:
            if self._socket:
                self._socket.close()
            self._socket = duplicate

    def _expire(self) -> None:
        with self._lock, suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)
