"""Fills the templates. Everything that goes into them is escaped."""

from functools import cache

import jinja2

from exporter.config.fields import format_duration
from exporter.pages.wording import figure, moment, series_name


def render(template: str, **context: object) -> bytes:
    return _environment().get_template(template).render(context).encode(errors="replace")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("exporter.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "figure": figure,
        "moment": moment,
        "series": series_name,
        "duration": format_duration,
        "count": "{:,}".format,
        "brief": lambda text: text if len(text) <= 500 else f"{text[:500]}…",
    }
    return environment
