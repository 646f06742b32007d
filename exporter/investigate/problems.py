"""What is wrong with the exporter, each thing once, and what to do about it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from exporter.engine.results import Status

# By a Status's cause. The first four concern the server, whichever signal asks.
_WORDS = {
    "connection": ("Prometheus cannot be reached", "Check that it is running, and that prometheus.url is right."),
    "denied": ("Prometheus refuses the login", "Check the credentials under prometheus in the configuration."),
    "overloaded": ("Prometheus is refusing queries for now", "The exporter waits and asks again."),
    "reply": ("Prometheus's reply cannot be used", "Check prometheus.url, and any proxy in between."),
    "timeout": ("The query takes too long", "Narrow it, record it in a rule, or raise prometheus.timeout."),
    "too_large": ("The query is too large for Prometheus", "Narrow it, or record it in a rule."),
    "query": ("Prometheus refuses the query", "Correct it in the configuration."),
    "internal": ("The exporter has failed", "Its log has the details."),
    "empty": (
        "The query returns no data",
        "Check the spelling of its metric and labels, and that their target is scraped.",
    ),
}
_OTHER = ("Prometheus gives no whole answer", "See its own log. The exporter keeps asking.")
_OF_THE_SERVER = list(_WORDS)[:4]
_VARYING = re.compile(r"0x[0-9a-f]+|[0-9]{5,}")


@dataclass(frozen=True)
class Problem:
    what: str
    detail: str
    advice: str
    signals: list[str]


def problems_of(statuses: Iterable[Status]) -> list[Problem]:
    alike = defaultdict[tuple[str, str], list[Status]](list)
    for status in statuses:
        if status.cause:
            alike[status.cause, "" if status.cause in _OF_THE_SERVER else _VARYING.sub("", status.last_error)].append(
                status
            )
    problems = []
    for (cause, _), same in alike.items():
        what, advice = _WORDS.get(cause, _OTHER)
        problems.append(Problem(what, same[0].last_error, advice, [status.name for status in same]))
    return problems
