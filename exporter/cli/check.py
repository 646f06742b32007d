"""`anomaly-exporter check`."""

import argparse
import sys

lazy import promql_parser

from exporter.cli.arguments import Subparsers, add_command, add_config_arguments
from exporter.errors import InputError
lazy from exporter.cli.survey import survey
lazy from exporter.config.root import Config
lazy from exporter.config.source import ConfigSource
lazy from exporter.source.inputs import reading_of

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
    config = ConfigSource(args.config_file, args.prometheus_url).read()
    if args.offline:
        _check_syntax(config)
    print(f"The configuration is valid. Signals: {len(config.signals)}. Groups: {len(config.groups)}.")
    for name in sorted(config.signals.keys() - config.optional):
        if counter := reading_of(config.signals[name].query).raw_counter:
            advice = f"which only ever rises; use rate({counter}[5m])"
            print(f"warning: the signal {name!r} seems to read a raw counter, {advice}", file=sys.stderr)
    if args.offline:
        return 0

    return survey(config)


def _check_syntax(config: Config) -> None:
    """Online, the server is the judge instead: it may know a dialect or a function that this parser does not."""
    for signal in config.signals.values():
        others = *(("limit", limit) for limit in signal.limits), *(("condition", when) for when in signal.conditions)
        for key, query in ("query", signal.query), *others:
            try:
                if isinstance(query, str):
                    promql_parser.parse(query)
            except ValueError as error:
                raise InputError(
                    f"the {key} of the signal {signal.name!r} is not valid PromQL: {error}\n"
                    "If it is in your server's own dialect, check without --offline."
                ) from None
