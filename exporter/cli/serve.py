"""`anomaly-exporter serve`."""

import argparse
import logging
import math
import resource
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from exporter import __version__
from exporter.cli import logs
from exporter.cli.arguments import Subparsers, add_command, add_config_arguments
from exporter.errors import InputError, RunError
lazy from exporter.config.fields import parse_duration
lazy from exporter.config.source import ConfigSource
lazy from exporter.live.service import Service
lazy from exporter.live.watch import FileWatch
lazy from exporter.source.shards import Shard
lazy from exporter.web.permissions import Permissions
lazy from exporter.web.routes import Routes
lazy from exporter.web.server import WebServer

log = logging.getLogger(__name__)

_SHORTEST_WAIT = 0.25
_FEWEST_FILES = 32  # with fewer it may listen, and have none left to answer with
_EXAMPLES = """\
  anomaly-exporter serve --prometheus.url http://localhost:9090      watch every preset that has data
  anomaly-exporter serve --config.file config.yml --storage.path data
  anomaly-exporter serve --config.file config.yml --web.listen-address :10787 --shard 0/3"""


def add_parser(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "serve", "score series from Prometheus and expose the gauges", _EXAMPLES)
    add_config_arguments(parser)
    add = parser.add_argument
    add("--storage.path", dest="storage", type=Path, metavar="DIR", help="keep what is learned here, across restarts")
    add("--storage.save-interval", dest="save_interval", default="5m", metavar="DURATION", help="default: %(default)s")
    add("--web.listen-address", dest="address", default="127.0.0.1:10787", help="default: %(default)s")
    add("--web.config.file", dest="web_config", type=Path, metavar="FILE", help="TLS and basic auth for clients")
    add("--web.enable-lifecycle", dest="lifecycle", action="store_true", help="allow POST /-/reload")
    add("--web.enable-verdicts", dest="verdicts", action="store_true", help="let visitors call episodes normal or real")
    add("--web.enable-explain", dest="explain", action="store_true", help="let visitors run explain, on all metrics")
    names = "a public name under which visitors may use those two; may be repeated"
    add("--web.host-name", dest="host_names", action="append", default=[], metavar="NAME", help=names)
    add("--shard", default="0/1", metavar="I/N", help="do share I of N, from 0; I may be a StatefulSet pod's name")
    add("--replicas", type=int, default=1, metavar="R", help="R processes do each share; I then runs on to R*N-1")
    add("--log.level", dest="log_level", choices=logs.LEVELS, default="info", help="default: %(default)s")
    add("--log.format", dest="log_format", choices=logs.FORMATS, default="logfmt", help="default: %(default)s")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    # Signals wait here until start-up is over. This queue is safe to use inside a handler.
    received: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, frame: received.put(number))
    logs.configure(args.log_level, args.log_format)

    if (files := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) < _FEWEST_FILES:
        raise RunError(f"the process may open {files} files, and needs {_FEWEST_FILES} or more; raise ulimit -n")
    shard, save_interval = Shard.parse(args.shard, args.replicas), _save_interval(args.save_interval)
    watch = FileWatch(args.config_file) if args.config_file else None
    source = ConfigSource(args.config_file, args.prometheus_url)
    config = source.read()

    if args.verdicts and not args.storage:
        raise InputError("--web.enable-verdicts needs --storage.path, where verdicts are saved")
    permissions = Permissions(args.lifecycle, args.verdicts, args.explain, args.host_names)
    service = Service(config, source.read, shard, args.storage)
    server = WebServer(args.address, args.web_config, Routes(service, permissions))
    try:
        service.start(instance=f"{socket.gethostname()}:{server.url.rpartition(':')[2]}")
        server.start()
        fields = {"version": __version__, "url": server.url, "prometheus": config.prometheus.display_url}
        log.info("listening", extra={"fields": fields})
        _supervise(service, server, received, watch, save_interval)
        log.info("stopping")
        server.stop()
    finally:
        service.stop()
    return 0


def _save_interval(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"--storage.save-interval: {error}") from None


def _all_waiting(received: SimpleQueue[int], seconds: float) -> set[int]:
    """Many SIGHUPs are one reload, and a SIGTERM does not wait behind them."""
    numbers = set()
    with suppress(Empty):
        numbers.add(received.get(timeout=seconds))
        while True:
            numbers.add(received.get_nowait())
    return numbers


def _supervise(
    service: Service, server: WebServer, received: SimpleQueue[int], watch: FileWatch | None, interval: float
) -> None:
    """Returns on SIGTERM or SIGINT."""
    next_save, next_tick = time.monotonic() + interval, 0.0
    saving = threading.Thread()
    while server.is_alive:
        wait = min(next_tick, next_save, watch.due_at if watch else math.inf) - time.monotonic()
        numbers = _all_waiting(received, max(wait, _SHORTEST_WAIT))
        if numbers - {signal.SIGHUP}:
            return
        if numbers or (watch and watch.changed()):
            if watch:
                watch.accept()
            service.reload()
            next_tick = 0
        if time.monotonic() >= next_save and not saving.is_alive():
            next_save = time.monotonic() + interval
            saving = threading.Thread(target=service.save, name="save")
            saving.start()
        if time.monotonic() >= next_tick:
            next_tick = time.monotonic() + service.tick()
    raise RunError("the web server has ended")
