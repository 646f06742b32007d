"""`anomaly-exporter check`."""

import argparse

lazy import promql_parser

from exporter.cli.arguments import Subparsers, add_command, add_config_arguments, read_config
from exporter.errors import InputError
lazy from exporter.cli.survey import survey
lazy from exporter.config.root import Config

_EXAMPLES = """\
  anomaly-exporter check --prometheus.url http://localhost:9090      see which presets have data
  anomaly-exporter check --config.file config.yml                    run each query once
  anomaly-exporter check --config.file config.yml --offline          contact no server"""


def add_parser(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "check", "validate the configuration, and size what it will read", _EXAMPLES)
    add_config_arguments(parser)
    parser.add_argument("--offline", action="store_true", help="check the file and the queries' syntax only")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    config = read_config(args)
    if args.offline:
        _check_syntax(config)
    print(f"The configuration is valid. Signals: {len(config.signals)}. Groups: {len(config.groups)}.")
    if args.offline:
        return 0

    return survey(config)


def _check_syntax(config: Config) -> None:
    """Online, the server is the judge instead: it may know a dialect or a function that this parser does not."""
    for signal in config.signals.values():
        for key, query in (("query", signal.query), ("limit", signal.limit)):
            try:
                if isinstance(query, str):
                    promql_parser.parse(query)
            except ValueError as error:
                raise InputError(
                    f"the {key} of the signal {signal.name!r} is not valid PromQL: {error}\n"
                    "If it is in your server's own dialect, check without --offline."
                ) from None
