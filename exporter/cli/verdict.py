"""`anomaly-exporter verdict`: the page's verdicts, through the running exporter's API."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

lazy import requests

from exporter.cli.arguments import Subparsers, add_command
from exporter.errors import InputError, RunError
from exporter.pages.wording import moment, printable, series_name

_EXAMPLES = """\
  anomaly-exporter verdict normal --incident i3f9a01c2
  anomaly-exporter verdict real --signal http_errors --series 'job=checkout' --start 2027-03-04T14:05:00Z
  anomaly-exporter verdict list
  anomaly-exporter verdict undo 5c1e77b0
  anomaly-exporter verdict list --format csv > incidents.csv"""
_TIMEOUT = 60


def add_parser(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "verdict", "tell a running exporter that something was normal, or real", _EXAMPLES)
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("action", choices=["normal", "real", "list", "undo"])
    add("id", nargs="?", default="", help="of the verdict to undo")
    add("--incident", default="", metavar="ID", help="the incident, as its alert and the page name it")
    add("--signal", metavar="NAME", help="or else the signal of one series")
    add("--series", default="", metavar="WORDS", help="enough of its labels to tell it, as in the page's search")
    add("--start", default="1h", metavar="TIME", help="a time, or a duration before the end (default: 1h)")
    add("--end", default="", metavar="TIME", help="a time, or a duration before now (default: now)")
    add("--format", choices=["table", "csv"], default="table", help="csv is for backtest --incidents")
    add("--url", default="http://localhost:10787", help="of the exporter (default: %(default)s)")
    add("--ca-file", type=Path, metavar="FILE", help="that signed the exporter's certificate")


def run(args: argparse.Namespace) -> int:
    if args.action == "undo":
        _call(args, "DELETE", "verdicts", params={"id": args.id})
        print(f"Undone: {args.id}")
    elif args.action != "list":
        reply = _call(args, "POST", "verdicts", json={"verdict": args.action, **_subject(args)}).json()
        while pending := reply.get("pending"):
            time.sleep(0.5)
            reply = _call(args, "POST", "verdicts", json=pending["parameters"]).json()
        _show(reply)
    elif args.format == "csv":
        sys.stdout.buffer.write(_call(args, "GET", "verdicts.csv").content)
    else:
        for verdict in _call(args, "GET", "verdicts").json()["verdicts"]:
            _show(verdict)
    return 0


def _subject(args: argparse.Namespace) -> dict[str, object]:
    if bool(args.incident) == bool(args.signal):
        raise InputError("give either --incident, or --signal and --series")
    if args.incident:
        return {"incident": args.incident}
    found = _call(args, "GET", "search", params={"q": args.series, "signal": args.signal, "limit": 5}).json()
    if found["total"] != 1:
        names = "".join(f"\n  {printable(series_name(each['labels']))}" for each in found["series"])
        advice = '; label="value" matches a whole value' * bool(names)
        raise InputError(
            f"--series must match one series of {args.signal}, and matches {found['total']:,}{advice}{names}"
        )
    return {"signal": args.signal, "labels": found["series"][0]["labels"], "start": args.start, "end": args.end}


def _show(verdict: dict[str, Any]) -> None:
    print(f"{verdict['id']}  {verdict['verdict']:6}  {moment(verdict['start'])} to {moment(verdict['end'])} UTC")
    for each in verdict["series"]:
        remark = " (still alerts: running out and missing data are never silenced)"
        still = verdict["verdict"] == "normal" and not each["silences"]
        print(printable(f"  {each['signal']} {series_name(each['labels'])}{remark * still}"))


def _call(args: argparse.Namespace, method: str, path: str, **options: Any) -> requests.Response:
    """requests takes a login from ~/.netrc."""
    url, verify = args.url if "://" in args.url else f"http://{args.url}", str(args.ca_file) if args.ca_file else True
    try:
        reply = requests.request(method, f"{url.rstrip('/')}/api/{path}", timeout=_TIMEOUT, verify=verify, **options)
    except (OSError, ValueError) as error:  # its text may hold a password
        raise RunError(f"cannot reach the exporter ({type(error).__name__}); check --url and --ca-file") from None
    if not reply.headers.get("Content-Type", "").startswith(("application/json", "text/csv")):
        advice = "put its login in ~/.netrc" if reply.status_code == 401 else "check --url"
        raise RunError(f"the answer is HTTP {reply.status_code}, and not the exporter's API; {advice}")
    if not reply.ok:
        raise (InputError if reply.status_code in (400, 404) else RunError)(printable(reply.json()["error"]))
    return reply
