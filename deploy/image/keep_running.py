#!/usr/bin/env python3
"""`keep-running COMMAND...` restarts a command inside its container, until SIGTERM or SIGINT.

A pod is unready while any of its containers is down, so a sidecar's container must outlive the exporter's failures.
The kernel ends a whole container that reaches its memory limit, so the command is ended shortly before that:
give the limit in bytes as MEMORY_LIMIT.
"""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_USABLE_MEMORY = 0.9
_TICK = 0.25
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 300
_STEADY_AFTER = 3600  # a shorter run may only have read history, which must not be asked for again and again


def main(command: list[str]) -> int:
    ceiling = _USABLE_MEMORY * float(os.environ.get("MEMORY_LIMIT", math.inf))
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    pause = _FIRST_PAUSE
    while True:
        started = time.monotonic()
        child = subprocess.Popen(command, start_new_session=True, preexec_fn=_unblock_signals)
        if _stopped_on_request(child, ceiling):
            child.terminate()
            child.wait()
            return 0
        if time.monotonic() - started > _STEADY_AFTER:
            pause = _FIRST_PAUSE
        _log(f"ended with status {child.returncode}; starting again in {pause} s")
        if signal.sigtimedwait(_SIGNALS - {signal.SIGHUP}, pause):
            return 0
        signal.sigtimedwait({signal.SIGHUP}, 0)  # a new start reads the configuration anyway
        _reap_orphans()
        pause = min(2 * pause, _LONGEST_PAUSE)


def _stopped_on_request(child: subprocess.Popen[bytes], ceiling: float) -> bool:
    """Watches the child until it ends or is to be stopped."""
    while child.poll() is None:
        if received := signal.sigtimedwait(_SIGNALS, _TICK):
            if received.si_signo != signal.SIGHUP:
                return True
            child.send_signal(signal.SIGHUP)
        elif (used := _resident_bytes(session=child.pid)) > ceiling:
            _log(f"ending the exporter at {used >> 20} MiB, near its memory limit; raise that, or watch fewer series")
            child.kill()
            child.wait()
    return False


def _resident_bytes(session: int) -> int:
    pages = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == session:
                pages += int((process / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def _reap_orphans() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _unblock_signals() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def _log(message: str) -> None:
    print(f"keep-running: {message}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
