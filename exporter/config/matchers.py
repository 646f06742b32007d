"""Label matchers that choose some of a signal's series."""

import re
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator
lazy import promql_parser

from exporter.promql import parse_matchers, quoted


def matches(matchers: str, labels: Mapping[str, str]) -> bool:
    """As in PromQL, a pattern must fit the whole value, and a label that is absent is empty."""
    return all(bool(fits.fullmatch(labels.get(name, ""))) == wanted for name, fits, wanted in _compiled(matchers))


def labels_in(matchers: str) -> set[str]:
    return {name for name, _, _ in _compiled(matchers)}


@lru_cache(4096)
def _compiled(matchers: str) -> list[tuple[str, re.Pattern[str], bool]]:
    selector: promql_parser.VectorSelector = promql_parser.parse(f"x{{{matchers}}}")  # type: ignore[assignment]
    return [
        (each.name, re.compile(each.value if "Re" in op else re.escape(each.value), re.DOTALL), "Not" not in op)
        for each in selector.matchers.matchers
        if (op := str(each.op))
    ]


def _as_text(matchers: object) -> object:
    """YAML reads `{job="a"}` as a key without a value."""
    if isinstance(matchers, dict) and all(isinstance(value, str | None) for value in matchers.values()):
        return ",".join(f"{key}" if value is None else f"{key}={quoted(value)}" for key, value in matchers.items())
    return matchers


def _usable(text: str) -> str:
    if not (matchers := parse_matchers(text)):
        raise ValueError("is empty; leave it out to mean every series")
    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):
            _compiled(matchers)
    except (ValueError, re.error, FutureWarning) as error:
        raise ValueError(f"{text!r} cannot be used: {error}") from None
    return matchers


Matchers = Annotated[str, BeforeValidator(_as_text), AfterValidator(_usable)]
