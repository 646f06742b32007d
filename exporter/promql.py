"""Adding matchers to the selectors of a query.

This works on tokens, not on a syntax tree, so that dialects such as MetricsQL pass through unharmed.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from exporter.names import GAUGES

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)"""
_COMMENT = r"\#[^\n]*"
_SPACE = rf"(?:\s|{_COMMENT})*+"
_BRACES = rf"""\{{(?:{_STRING}|{_COMMENT}|[^{{}}"'`\#])*+\}}"""
_TOKEN = re.compile(
    rf"""
      {_STRING} | {_COMMENT} | \[[^\[\]]*\] | [0-9][\w.]*
    | (?i:by|without|on|ignoring|group_left|group_right) {_SPACE} \( (?:{_STRING}|{_COMMENT}|[^()"'`\#])*+ \)
    | (?i:and|or|unless|atan2|bool|offset|group_left|group_right|inf|nan|anchored|smoothed
         |default|if|ifnot|limit|keep_metric_names) (?![\w:])
    | [a-zA-Z_:][\w:]*+ (?= {_SPACE} (?: \( | (?i:by|without) {_SPACE} \( ) )
    | (?P<name>[a-zA-Z_:][\w:.]*+) (?: {_SPACE} (?P<named>{_BRACES}) )?
    | (?P<bare>{_BRACES})
    """,
    re.VERBOSE,
)
_MATCHER = rf"\s*(?:[a-zA-Z_]\w*|{_STRING})\s*(?:=~|!~|!=|=)\s*{_STRING}\s*"
_NAME_IN_BRACES = re.compile(rf"(?:^|,)\s*(?:__name__\s*=\s*)?({_STRING})\s*(?=,|$)")
_NAME_PATTERN = re.compile(rf"(?:^|,)\s*__name__\s*=~\s*({_STRING})")
_SMEARING = re.compile(
    r"\b(?:rate|increase|delta|changes|(?:sum|avg|max)_over_time)\s*\([^()]*?\[\s*([0-9]{1,6})([smhd])"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# Alerts and recording rules on our gauges carry the source's labels too.
_NOT_OUR_OUTPUT = '__name__!~"' + "|".join([*GAUGES, "anomaly:.*", "ALERTS", "ALERTS_FOR_STATE"]) + '"'


@dataclass(frozen=True)
class Selector:
    span: tuple[int, int]
    prefix: str  # the metric name, where it stands before the braces
    matchers: str

    @property
    def metric(self) -> str:
        quoted = _NAME_IN_BRACES.search(self.matchers)
        return self.prefix or (quoted[1][1:-1] if quoted else "")

    @property
    def may_be_ours(self) -> bool:
        """Not if its name is given, or the pattern for its name begins otherwise. Azure allows no second matcher."""
        named = _NAME_PATTERN.search(self.matchers)
        if self.metric or not named or "(?" in (pattern := named[1][1:-1]) or "\\" in pattern:
            return not self.metric
        for _ in range(pattern.count("(")):
            pattern = re.sub(r"\([^()]*\)", ".", pattern)
        starts = (re.split(r".?[*?{]|[^\w:]", each, maxsplit=1)[0] for each in pattern.split("|"))
        return any(
            ours.startswith(start) or start.startswith(ours) for start in starts for ours in ("anomaly", "ALERTS")
        )

    def text(self, extra: str = "") -> str:
        return self.prefix + "{" + ",".join(filter(None, (self.matchers, extra))) + "}"


def selectors(query: str) -> Iterator[Selector]:
    for token in _TOKEN.finditer(query):
        if token["name"] or token["bare"]:
            inside = (token["named"] or token["bare"] or "{}")[1:-1]
            matchers = re.sub(f"({_STRING})|{_COMMENT}", r"\1", inside).strip().removesuffix(",")
            yield Selector(token.span(), token["name"] or "", matchers)


def add_matchers(query: str, matchers: str) -> str:
    return _extend(query, selectors(query), matchers) if matchers else query


def without_own_output(query: str) -> str:
    """A selector with no metric name would read our gauges back, and grow without end."""
    return _extend(query, (selector for selector in selectors(query) if selector.may_be_ours), _NOT_OUR_OUTPUT)


def without_native_histograms(query: str) -> str:
    """For a server that does not know `histogram_count`. It stores none, so that part of a query is empty."""
    return query.replace("histogram_count(", "topk(0, ")


def _extend(query: str, chosen: Iterable[Selector], matchers: str) -> str:
    for selector in reversed(list(chosen)):
        start, end = selector.span
        query = query[:start] + selector.text(matchers) + query[end:]
    return query


def check_not_own_output(query: str) -> str:
    for selector in selectors(query):
        if selector.metric in GAUGES:
            raise ValueError(f"{selector.metric} is the exporter's own output; reading it back would grow without end")
    return query


def parse_matchers(text: str) -> str:
    """Matchers as users write them, with or without braces, in the form that `add_matchers` takes."""
    matchers = text.strip().removeprefix("{").removesuffix("}").strip().removesuffix(",")
    if matchers and not re.fullmatch(f"{_MATCHER}(?:,{_MATCHER})*", matchers):
        raise ValueError(f'{text!r} is not a list of label matchers, like namespace="shop",job=~"api.*"')
    return matchers


def matchers_of(selector: str) -> str:
    """As `parse_matchers`, but a metric's name may stand before the braces, or alone."""
    if not (named := re.fullmatch(r"\s*([a-zA-Z_:][\w:]*)\s*(\{.*\})?\s*", selector, re.DOTALL)):
        return parse_matchers(selector)
    return ",".join(filter(None, (f"__name__={quoted(named[1])}", parse_matchers(named[2] or ""))))


def smear_of(query: str) -> int:
    """The longest window, in seconds, of the functions that spread one event over their whole window."""
    return max((int(count) * _SECONDS[unit] for count, unit in _SMEARING.findall(query)), default=0)


def is_plain_label(name: str) -> bool:
    """It needs no quotes, and is not one of Prometheus's own."""
    return name.isascii() and name.isidentifier() and not name.startswith("__")


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def none_of(label: str, values: Iterable[str]) -> str:
    """A matcher that leaves out exactly these values of a label."""
    pattern = _alternatives(values)
    return f'{label}!~"{pattern}"' if pattern else ""


def one_of(label: str, values: Iterable[str], then: str = "") -> str:
    """A matcher for these values of a label, followed by the pattern `then`. Nothing, if there are none."""
    pattern = _alternatives(sorted(set(values) - {""}))
    return f'{label}=~"({pattern}){then}"' if pattern else ""


def _alternatives(values: Iterable[str]) -> str:
    pattern = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value) for value in values)
    return pattern.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
