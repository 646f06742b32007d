"""Which samples make a query's values, and what those do when samples are lacking."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import promql_parser as ast

from exporter.promql import quoted
lazy from detectors.gaps import Response

_ADD_UP = {"rate", "increase", "delta", "changes", "resets", "sum_over_time", "count_over_time"}
_SHARES = {"histogram_quantile", "histogram_fraction", "histogram_avg"}
# These are there to notice series that go, as is any query on `up`.
_COUNT_SERIES = {"count", "count_values", "group", "absent", "absent_over_time"}
_COUNTER = re.compile(r"_(total|sum|bucket|(seconds|milliseconds|bytes|duration|latency)_count)$")
_OPERATORS = {"MatchOp.Equal": "=", "MatchOp.NotEqual": "!=", "MatchOp.Re": "=~", "MatchOp.NotRe": "!~"}


@dataclass(frozen=True)
class Input:
    """A selector, and what happens to its labels on their way to the result."""

    metric: str
    matchers: tuple[str, ...]
    offset: int
    window: int = 0
    relabels: tuple[tuple[str, str], ...] = ()  # the text before and after an expression, innermost first
    derived: frozenset[str] = frozenset()  # labels of the result that are not the selector's own

    def selector(self, matchers: Iterable[str] = (), window: int = 0, earlier: int = 0) -> str:
        text = "{" + ",".join([f"__name__={quoted(self.metric)}", *self.matchers, *matchers]) + "}"
        return text + f"[{window}s]" * bool(window) + f" offset {self.offset + earlier}s" * bool(self.offset + earlier)

    def relabelled(self, expression: str) -> str:
        for before, after in self.relabels:
            expression = before + expression + after
        return expression


@dataclass(frozen=True)
class Reading:
    """The value is in proportion to the window's samples, and to the number of series, to these powers."""

    inputs: tuple[Input, ...] = ()  # one for each side of an `or`
    by_window: int = 0
    by_series: int = 0
    shifted: bool = False  # something is subtracted

    @property
    def response(self) -> Response:
        if self.by_window or self.by_series:
            return Response.MOVES if self.shifted or min(self.by_window, self.by_series) < 0 else Response.SINKS
        return Response.NOISE if any(each.window for each in self.inputs) else Response.NONE

    @property
    def raw_counter(self) -> str:
        """A metric that is named like a counter and read without a window, or nothing."""
        raw = (each.metric for each in self.inputs if not each.window and _COUNTER.search(each.metric))
        return "" if self.shifted else next(raw, "")

    def widened(self, seconds: float) -> Self:
        return replace(self, inputs=tuple(replace(each, window=each.window + int(seconds)) for each in self.inputs))

    def deriving(self, labels: Iterable[str], *relabels: tuple[str, str]) -> Self:
        inputs = (replace(i, derived=i.derived.union(labels), relabels=i.relabels + relabels) for i in self.inputs)
        return replace(self, inputs=tuple(inputs))


def reading_of(query: str) -> Reading:
    """A query in another dialect than PromQL has no inputs."""
    try:
        return _read(ast.parse(query))
    except ValueError, RecursionError:
        return Reading()


def label_name(name: str) -> str:
    """Prometheus 2 knows no quoted names, and has none that need quotes."""
    return name if name.isascii() and name.isidentifier() else quoted(name)


def _read(node: Any) -> Reading:
    match node:
        case ast.VectorSelector():
            return _selected(node)
        case ast.MatrixSelector():
            return _selected(node.vector_selector).widened(node.range.total_seconds())
        case ast.SubqueryExpr() if node.range and not (node.offset or node.at):
            return _read(node.expr).widened(node.range.total_seconds())
        case ast.ParenExpr() | ast.UnaryExpr():
            return _read(node.expr)
        case ast.AggregateExpr() if str(node.op) not in _COUNT_SERIES:
            inner = _read(node.expr)
            return replace(inner, by_series=1) if str(node.op) == "sum" and inner.inputs else inner
        case ast.Call() if node.func.name not in _COUNT_SERIES:
            return _called(node.func.name, node.args)
        case ast.BinaryExpr():
            return _combined(str(node.op), _read(node.lhs), _read(node.rhs), node.modifier)
    return Reading()


def _selected(node: Any) -> Reading:
    metric, matchers = node.name, []
    for matcher in node.matchers.matchers:
        operator = _OPERATORS[str(matcher.op)]
        if (matcher.name, operator) == ("__name__", "="):
            metric = matcher.value
        else:
            matchers.append(label_name(matcher.name) + operator + quoted(matcher.value))
    if metric in (None, "up") or node.at or node.matchers.or_matchers:
        return Reading()
    return Reading((Input(metric, tuple(matchers), int(node.offset.total_seconds()) if node.offset else 0),))


def _called(function: str, arguments: list[Any]) -> Reading:
    inner = next((reading for reading in map(_read, arguments) if reading.inputs), Reading())
    if function in ("label_replace", "label_join"):
        texts = [argument.val for argument in arguments[1:] if isinstance(argument, ast.StringLiteral)]
        return inner.deriving(texts[:1], (f"{function}(", f", {', '.join(map(quoted, texts))})"))
    if function in _SHARES:
        return Reading(inner.inputs)
    return replace(inner, by_window=1) if function in _ADD_UP and inner.inputs else inner


def _combined(operator: str, left: Reading, right: Reading, modifier: Any) -> Reading:
    if operator in ("and", "unless") or (operator in ("==", "!=", "<", "<=", ">", ">=") and left.inputs):
        return left
    if operator in ("*", "/"):
        sign = 1 if operator == "*" else -1
        powers = left.by_window + sign * right.by_window, left.by_series + sign * right.by_series
    else:
        powers = max(left.by_window, right.by_window, key=abs), max(left.by_series, right.by_series, key=abs)
    shifted = left.shifted or right.shifted or operator == "-"
    if operator == "or":
        return Reading(tuple(dict.fromkeys(left.inputs + right.inputs)), *powers, shifted)
    # The side with a window suffers most. Of a ratio's two, the denominator has no pauses.
    sides = [right, left] if operator == "/" else [left, right]
    chosen = max(sides, key=lambda side: (any(each.window for each in side.inputs), bool(side.inputs)))
    if modifier and modifier.card != ast.VectorMatchCardinality.OneToOne:
        many = left if modifier.card == ast.VectorMatchCardinality.ManyToOne else right
        chosen = many.deriving(modifier.group_labels or ())
    return Reading(chosen.inputs, *powers, shifted)
