"""`anomaly-exporter backtest`."""

import argparse
from pathlib import Path

from exporter.cli.arguments import Subparsers, add_command


def add_parser(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "backtest", "score history", "  anomaly-exporter backtest cpu.csv --output out")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--detector", default="auto")
    parser.add_argument("--no-report", action="store_true")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from exporter.backtest.run import backtest

    for path in args.files:
        backtest(path, args.output, args.detector)
    return 0
