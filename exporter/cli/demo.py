"""`anomaly-exporter demo`: an incident, caught on a real Prometheus."""

import argparse
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from exporter.cli.arguments import Subparsers, add_command
lazy from exporter.demo.show import run_demo

_EXAMPLES = """\
  anomaly-exporter demo
  anomaly-exporter demo --prometheus.port 9090 --web.port 10787

Starts Prometheus with two weeks of a sample web shop, the shop and the exporter, all on loopback.
Prometheus is taken from PATH, or unpacked from Debian's package without root."""


def add_parser(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "demo", "watch an incident being caught, on a real Prometheus", _EXAMPLES)
    for name, server in ("prometheus", "Prometheus"), ("web", "the exporter"):
        text = f"the port of {server} (default: a free one)"
        parser.add_argument(f"--{name}.port", dest=f"{name}_port", type=port, default=0, metavar="PORT", help=text)
    parser.add_argument(
        "--programs.path",
        dest="programs",
        type=Path,
        default=Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "anomaly-exporter"),
        metavar="DIR",
        help="where to unpack Prometheus if it is not on PATH (default: %(default)s)",
    )
    parser.set_defaults(run=run)


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def run(args: argparse.Namespace) -> int:
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, signal.default_int_handler)
    if "MAKELEVEL" in os.environ:
        threading.Thread(target=_stop_with, args=[os.getppid()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        run_demo(args.programs.expanduser(), args.prometheus_port, args.web_port)
    return 0


def _stop_with(parent: int) -> None:
    """A `make` that is killed passes no signal on."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
