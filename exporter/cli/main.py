"""The `anomaly-exporter` command. Subcommands import what is heavy only when they run."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from exporter import __version__
from exporter.cli import backtest, check, demo, explain, serve, verdict
from exporter.errors import InputError, RunError

_EXAMPLES = """\
examples:
  anomaly-exporter demo
  anomaly-exporter serve --prometheus.url http://localhost:9090
  anomaly-exporter check --config.file config.yml
  anomaly-exporter backtest cpu.csv --output results
  anomaly-exporter explain --at 14:05
  anomaly-exporter verdict normal --incident i3f9a01c2

Each command has its own --help. Exit status: 0 fine, 1 failed at run time, 2 bad usage, config or input."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse repeats the arguments that it refuses, and a URL among them may hold a password or a token."""
        super().error(re.sub(r"://\S+|\S+:\S+@\S+", "...", message))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="anomaly-exporter",
        description="Anomaly scores, predictions and group entropy for Prometheus series.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"anomaly-exporter {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (serve, check, backtest, explain, verdict, demo):
        command.add_parser(subparsers)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    # Idle BLAS threads spin, and there is one for each of the host's cores whatever the container's limit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status: int = args.run(args)
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return status
