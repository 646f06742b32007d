"""The exporter's HTTP endpoints. None of them queries, trains or waits for a step."""

import re

from prometheus_client.exposition import generate_latest

from exporter import __version__
from exporter.live.service import Service
from exporter.output.deflated import Deflated, gzip_stream
from exporter.web.messages import Request, Response
from exporter.web.status import render_status

_PLAIN = "text/plain; charset=utf-8"
_LEGACY_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_UTF8_FORMAT = "text/plain; version=1.0.0; charset=utf-8; escaping=allow-utf-8"
_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))", re.I)


class Routes:
    def __init__(self, service: Service, lifecycle: bool) -> None:
        self._service = service
        self._lifecycle = lifecycle

    def __call__(self, request: Request) -> Response:
        if request.path == "/-/reload":
            return self._reload(request)
        response = self._page(request)
        if response is None:
            return _text(404, "Not found.")
        if request.method != "GET":
            return Response(405, _PLAIN, b"Only GET is allowed.\n", {"Allow": "GET, HEAD"})
        return response

    def _page(self, request: Request) -> Response | None:
        if request.path == "/metrics":
            return self._metrics(request)
        if request.path in ("/-/healthy", "/-/ready"):
            return _text(200, "OK.")
        if request.path == "/":
            fleet = self._service.fleet
            statuses = [job.status() for job in fleet.jobs]
            page = render_status(statuses, __version__, fleet.config.prometheus.display_url, self._service.config_error)
            return Response(200, "text/html; charset=utf-8", page)
        return None

    def _metrics(self, request: Request) -> Response:
        utf8 = "escaping=allow-utf-8" in request.headers.get("accept", "")
        pieces = [*self._service.exposition.pieces(utf8), Deflated.of(generate_latest(self._service.registry))]
        content_type = _UTF8_FORMAT if utf8 else _LEGACY_FORMAT
        headers = {"Vary": "Accept, Accept-Encoding"}
        if _GZIP.search(request.headers.get("accept-encoding", "")):
            return Response(200, content_type, gzip_stream(pieces), {**headers, "Content-Encoding": "gzip"})
        return Response(200, content_type, map(Deflated.text, pieces), headers)

    def _reload(self, request: Request) -> Response:
        if not self._lifecycle:
            return _text(403, "Reloading over HTTP needs --web.enable-lifecycle.")
        if request.method not in ("POST", "PUT"):
            return Response(405, _PLAIN, b"Only POST or PUT is allowed.\n", {"Allow": "POST, PUT"})
        error = self._service.reload()
        return _text(500, f"The old configuration is still running: {error}") if error else _text(200, "Reloaded.")


def _text(status: int, message: str) -> Response:
    return Response(status, _PLAIN, f"{message}\n".encode())
