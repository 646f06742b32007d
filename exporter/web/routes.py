"""The exporter's HTTP endpoints. Scrapes and probes never query, and never wait for a step."""

from prometheus_client.exposition import generate_latest

from exporter.live.service import Service
from exporter.output.deflated import Deflated, gzip_stream
from exporter.web.messages import Request, Response
from exporter.web.permissions import Permissions, is_cross_site
from exporter.web.site import Site

_PLAIN = "text/plain; charset=utf-8"
_LEGACY_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_UTF8_FORMAT = "text/plain; version=1.0.0; charset=utf-8; escaping=allow-utf-8"


class Routes:
    def __init__(self, service: Service, permissions: Permissions) -> None:
        self._service, self._permissions = service, permissions
        self._site = Site(service, permissions)

    def __call__(self, request: Request) -> Response:
        if request.path == "/-/reload":
            return self._reload(request)
        response = self._probe(request)
        if response is None:
            return self._site(request) or _text(404, "Not found.")
        if request.method != "GET":
            return Response(405, _PLAIN, b"Only GET is allowed.\n", {"Allow": "GET, HEAD"})
        return response

    def _probe(self, request: Request) -> Response | None:
        if request.path == "/metrics":
            return self._metrics(request)
        if request.path in ("/-/healthy", "/-/ready"):
            return _text(200, "OK.")
        return None

    def _metrics(self, request: Request) -> Response:
        utf8 = "escaping=allow-utf-8" in request.headers.get("accept", "")
        pieces = [*self._service.exposition.pieces(utf8), Deflated.of(generate_latest(self._service.registry))]
        content_type = _UTF8_FORMAT if utf8 else _LEGACY_FORMAT
        headers = {"Vary": "Accept, Accept-Encoding"}
        if request.takes_gzip:
            return Response(200, content_type, gzip_stream(pieces), {**headers, "Content-Encoding": "gzip"})
        return Response(200, content_type, map(Deflated.text, pieces), headers)

    def _reload(self, request: Request) -> Response:
        if not self._permissions.lifecycle:
            return _text(403, "Reloading over HTTP needs --web.enable-lifecycle.")
        if is_cross_site(request):
            return _text(403, "Requests from other sites are refused.")
        if request.method not in ("POST", "PUT"):
            return Response(405, _PLAIN, b"Only POST or PUT is allowed.\n", {"Allow": "POST, PUT"})
        error = self._service.reload()
        return _text(500, f"The old configuration is still running: {error}") if error else _text(200, "Reloaded.")


def _text(status: int, message: str) -> Response:
    return Response(status, _PLAIN, f"{message}\n".encode())
