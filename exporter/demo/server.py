"""A server on loopback, in a child process that cannot outlive this one."""

import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from exporter.errors import RunError

HOST = "127.0.0.1"


def free_port(port: int = 0) -> int:
    """A loopback port that nothing listens on: any, or the given one."""
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise RunError(f"cannot listen on {HOST}:{port}: {error}") from None


def wait_for[T](condition: Callable[[], T | None], timeout: float = 180, what: str = "the condition") -> T:
    """Polls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise RunError(f"waited {timeout:g} s in vain for {what}")
        time.sleep(0.1)
    return result


class Server:
    """Runs inside a `with` block. It can be stopped and started again, on the same port and with the same files."""

    process: subprocess.Popen[bytes]

    def __init__(self, name: str, folder: Path, port: int = 0) -> None:
        self.name = name
        self.port = free_port(port)
        self.folder = folder / f"{name}-{self.port}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.address = f"{HOST}:{self.port}"
        self.url = f"http://{self.address}"
        self.command: Sequence[str | Path] = ()
        self.environment: Mapping[str, str] | None = None

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def log(self) -> str:
        """Everything that the server has printed since its last start."""
        return (self.folder / "log").read_text(errors="replace")

    def is_ready(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex((HOST, self.port)) == 0

    def check_running(self) -> None:
        if (status := self.process.poll()) is not None:
            last_lines = "\n".join(self.log.splitlines()[-15:])
            raise RunError(f"{self.name} ended with status {status}:\n{last_lines}")

    def start(self) -> None:
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        # The guard's input ends when this process closes it or dies, even by SIGKILL. It then ends the server's group.
        self._guard = subprocess.Popen(
            ["sh", "-c", f"read _; kill -s KILL -- -{self.pid}"],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            wait_for(self._has_started, what=f"{self.name} to start")
        except BaseException:
            self.stop()
            raise

    def _has_started(self) -> bool:
        self.check_running()
        return self.is_ready()

    def stop(self) -> None:
        """Sends SIGTERM and waits for the end."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        if self._guard.returncode is None:
            self._guard.communicate()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
