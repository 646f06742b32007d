"""The page and the JSON API under it: which address is which view, and who may ask for it."""

from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from typing import Literal, NamedTuple

import msgspec

from exporter.errors import InputError, RunError
from exporter.investigate.errands import Busy
from exporter.investigate.judging import as_csv
from exporter.live.service import Service
from exporter.output.deflated import Deflated, gzip_stream
from exporter.pages.render import address, render, scripts
from exporter.web.messages import Refused, Request, Response
from exporter.web.parameters import Parameters
from exporter.web.permissions import Permissions
from exporter.web.views import explain, incident, overview, series, trial, verdicts
from exporter.web.views.desk import Desk, View


class _Route(NamedTuple):
    view: Callable[[Desk, Parameters], View]
    needs: Literal["verdicts", "explain"] | None = None


# Each is at /api/NAME. Those for GET are also pages, at /NAME and from the template NAME.html.
_ROUTES = {
    "status": {"GET": _Route(overview.status)},
    "search": {"GET": _Route(overview.search)},
    "series": {"GET": _Route(series.series)},
    "incident": {"GET": _Route(incident.incident)},
    "try": {"GET": _Route(trial.try_settings)},
    "verdicts": {
        "GET": _Route(verdicts.listed),
        "POST": _Route(verdicts.give, "verdicts"),
        "DELETE": _Route(verdicts.undo, "verdicts"),
    },
    "explain": {"GET": _Route(explain.show, "explain"), "POST": _Route(explain.begin, "explain")},
}
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Vary": "Accept-Encoding"}
_WORTH_PACKING = 20_000  # bytes


class Site:
    def __init__(self, service: Service, permissions: Permissions) -> None:
        self._desk, self._permissions = Desk(service), permissions
        # In another site's frame, a visitor could be tricked into pressing a button.
        framing = {"X-Frame-Options": "SAMEORIGIN"} if permissions.verdicts or permissions.explain else {}
        self._headers = _HEADERS | framing

    def __call__(self, request: Request) -> Response | None:
        """Nothing, if the address is not one of its own."""
        folder, _, name = ("/status" if request.path == "/" else request.path).rpartition("/")
        try:
            if folder in ("", "/api") and name in _ROUTES:
                return self._view(request, name, as_json=bool(folder))
            return self._file(request) if request.method == "GET" else None
        except (Refused, InputError, RunError) as error:
            return self._failure(request, error, as_json=folder == "/api")

    def _view(self, request: Request, name: str, as_json: bool) -> Response:
        methods = _ROUTES[name] if as_json else {"GET": _ROUTES[name]["GET"]}
        if not (route := methods.get(request.method)):
            allowed = ", ".join([*methods, "HEAD"])
            return Response(
                405, "text/plain; charset=utf-8", f"Only {allowed} are allowed.\n".encode(), {"Allow": allowed}
            )
        if route.needs:
            self._permissions.check(route.needs, request)
        view = route.view(self._desk, Parameters(request))
        if as_json:
            return self._reply(
                request, 202 if view.get("pending") else 200, "application/json", msgspec.json.encode(view)
            )
        return self._page(request, 200, name, view)

    def _file(self, request: Request) -> Response | None:
        if request.path == "/alert":
            found = series.alert(self._desk, Parameters(request))
            return Response(302, "text/plain", b"", {"Location": address("series", found)})
        if request.path == "/api/verdicts.csv":
            return self._reply(request, 200, "text/csv; charset=utf-8", as_csv(self._desk.service.verdicts.all))
        if request.path.startswith("/static/") and (name := request.path.removeprefix("/static/")) in scripts():
            script = _packed(name)
            headers = self._headers | {"Cache-Control": "no-cache", "ETag": f'W/"{script.crc:x}"'}
            if request.headers.get("if-none-match") == headers["ETag"]:
                return Response(304, "text/javascript", b"", headers)
            body, encoding = (
                (gzip_stream([script]), {"Content-Encoding": "gzip"}) if request.takes_gzip else ([script.text()], {})
            )
            return Response(200, "text/javascript; charset=utf-8", body, headers | encoding)
        return None

    def _failure(self, request: Request, error: Exception, as_json: bool) -> Response:
        status: int = HTTPStatus.BAD_REQUEST if isinstance(error, InputError) else HTTPStatus.BAD_GATEWAY
        status = (
            error.status
            if isinstance(error, Refused)
            else HTTPStatus.TOO_MANY_REQUESTS
            if isinstance(error, Busy)
            else status
        )
        if as_json:
            return self._reply(request, status, "application/json", msgspec.json.encode({"error": str(error)}))
        return self._page(request, status, "error", {"error": str(error)})

    def _page(self, request: Request, status: int, name: str, view: View) -> Response:
        page = render(f"{name}.html", view=view, asked=dict(request.query), may=self._permissions)
        return self._reply(request, status, "text/html; charset=utf-8", page)

    def _reply(self, request: Request, status: int, content_type: str, body: bytes) -> Response:
        if request.takes_gzip and len(body) > _WORTH_PACKING:
            packed = gzip_stream([Deflated.of(body)])
            return Response(status, content_type, packed, self._headers | {"Content-Encoding": "gzip"})
        return Response(status, content_type, body, self._headers)


@cache
def _packed(script: str) -> Deflated:
    return Deflated.of(scripts()[script].read_bytes())
