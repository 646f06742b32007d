"""Makes a query cheap for a few of its series, without changing their values."""

import re
from collections.abc import Iterator, Mapping, Sequence

from exporter.promql import add_matchers, is_plain_label, one_of

type Labels = Mapping[str, str]

_ACROSS_SERIES = re.compile(
    r"\b(scalar|topk|bottomk|limitk|limit_ratio|count_values|absent\w*|label_(?!replace|join)\w+)\b", re.I
)
# A join with a table of constants, as in the http preset, compares no series.
_MATCHING = re.compile(r"\b(on|ignoring)\s*\(([^)]*)\)(?!\s*group_left \(\) \(\s*label_replace\(vector\()", re.I)
_WRITTEN = re.compile(r"""[^"'`\s]\s*,\s*["'`](\w+)["'`]\s*,""")  # the second argument of label_replace or label_join
_WORKLOAD_FROM_POD = '"workload", "$1$2$3"'  # as the presets write it


def narrowed(query: str, series: Sequence[Labels]) -> str:
    """It may still return others."""
    return add_matchers(query, ",".join(_matchers(query, series)))


def narrowed_beside(query: str, series: Sequence[Labels]) -> str:
    """For a limit's query, whose series may lack some of the labels."""
    return add_matchers(query, ",".join(f'{matcher[:-1]}|"' for matcher in _matchers(query, series)))


def _matchers(query: str, series: Sequence[Labels]) -> Iterator[str]:
    """For the labels that reach the result from every selector that has a part in it."""
    if _ACROSS_SERIES.search(query):
        return
    joins = [(word.lower() == "on", re.findall(r"\w+", names)) for word, names in _MATCHING.findall(query)]
    written = set(_WRITTEN.findall(query))
    for name in sorted(set[str].intersection(*map(set, series))):
        values = [labels[name] for labels in series]
        if name == "workload" and _WORKLOAD_FROM_POD in query:
            yield one_of("pod", values, then=".*")
        elif name not in written and is_plain_label(name) and all((name in names) == on for on, names in joins):
            yield one_of(name, values)
