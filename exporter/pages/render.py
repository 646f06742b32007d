"""Fills the templates. Everything that goes into them is escaped."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup

from exporter import __version__
from exporter.config.fields import format_duration
from exporter.pages.wording import counted, figure, moment, series_name

_STATIC = Path(__file__).with_name("static")


def render(template: str, **context: object) -> bytes:
    return _environment().get_template(template).render(context).encode(errors="replace")


def render_file(template: str, **context: object) -> bytes:
    """A page that needs no other file. Only its own scripts may run."""
    texts = [path.read_text(encoding="utf-8") for path in map(scripts().get, ("plotly.js", "plots.js")) if path]
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in texts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    page = render(template, inline=list(map(Markup, texts)), allowed=allowed, **context)
    return page.removeprefix(b"<!doctype html>\n")


def scripts() -> dict[str, Path]:
    """The plotting library is read from its Python package, which is never imported."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    library = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
    return {"plotly.js": library, "plots.js": _STATIC / "plots.js", "page.js": _STATIC / "page.js"}


def address(path: str, *parameters: Mapping[str, object], **more: object) -> str:
    """Relative, so that it also works behind a proxy's prefix. Empty parameters are left out."""
    merged = {name: value for each in (*parameters, more) for name, value in each.items()}
    texts = {name: _json(value) if isinstance(value, dict) else value for name, value in merged.items()}
    query = urlencode({name: text for name, text in texts.items() if text not in ("", None)})
    return f"{path}?{query}" if query else path


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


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
    environment.globals |= {"address": address, "version": __version__}
    environment.filters |= {
        "figure": figure,
        "moment": moment,
        "when": lambda time: Markup('<time data-at="{:.0f}">{}</time>').format(time, moment(time)),
        "series": series_name,
        "duration": format_duration,
        "count": "{:,}".format,
        "counted": counted,
        "json": _json,
        "brief": lambda text: text if len(text) <= 500 else f"{text[:500]}…",
    }
    return environment
