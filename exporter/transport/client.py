"""Requests to one endpoint, bounded in time, that keep its secrets to it."""

import ipaddress
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urljoin, urlsplit

from isal import igzip
from urllib3 import BaseHTTPResponse
from urllib3.util import Url, parse_url

from exporter.config.access import Endpoint, OAuth2, RemoteWriteConfig
from exporter.config.clouds import AzureAd, GoogleIam, SigV4
from exporter.errors import InputError
from exporter.tls import contents
from exporter.transport import oauth2
from exporter.transport.connections import Route
from exporter.transport.credentials import Credentials, checked
from exporter.transport.deadline import Deadline
from exporter.transport.failures import TransportError
from exporter.transport.logins import Bearer, Login, Unsigned
from exporter.transport.redaction import Secrets
lazy import exporter.transport.clouds.aws as aws
lazy import exporter.transport.clouds.azure as azure
lazy import exporter.transport.clouds.google as google

CHUNK_BYTES = 1 << 20
EXCERPT_BYTES = 4096
MAX_REDIRECTS = 10
MAX_RETRY_AFTER = 600
_ROUTES_KEPT = 3
_FORM = "application/x-www-form-urlencoded"
_parsed = lru_cache(16)(parse_url)


class _Request(NamedTuple):
    method: str
    url: Url
    body: bytes | None
    headers: Mapping[str, str]


class Reply:
    """A reply whose body is still to be read, once, inside the request's `with` block."""

    def __init__(self, response: BaseHTTPResponse, deadline: Deadline, secrets: Secrets) -> None:
        self.status: int = response.status
        self.headers: Mapping[str, str] = response.headers
        self.retry_after = _seconds_to_wait(response.headers.get("Retry-After", "").strip())
        self._raw = response
        self._deadline = deadline
        self._secrets = secrets

    def chunks(self) -> Iterator[bytes]:
        """The decompressed body."""
        return self._pieces(CHUNK_BYTES)

    def excerpt(self, size: int = EXCERPT_BYTES) -> str:
        """The start of the body, without secrets. Empty if it cannot be read: the status says more than that fault."""
        start = b""
        with suppress(TransportError):
            start = next(self._pieces(size), b"")
        redact = self._secrets.redact_start if len(start) == size else self._secrets.redact
        return redact(start.decode(errors="replace"))

    def _pieces(self, size: int) -> Iterator[bytes]:
        encoding = self.headers.get("Content-Encoding", "").strip().lower()
        if encoding not in ("", "identity", "gzip"):
            raise TransportError("the reply has a Content-Encoding other than gzip")
        body: Any = igzip.open(self._raw) if encoding == "gzip" else self._raw  # type: ignore[no-untyped-call]
        while True:
            with self._deadline.guard():
                piece = body.read(size)
            if not piece:
                return
            yield piece


class Transport:
    """For one thread at a time."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._credentials = Credentials(endpoint)
        self._certificates: list[bytes | None] = []
        self._routes: dict[tuple[object, ...], Route] = {}  # the last used is last
        self._url, self._query = endpoint.display_url, urlsplit(endpoint.url).query
        login = endpoint.oauth2 or endpoint.sigv4 or endpoint.azuread or endpoint.google_iam
        writes = isinstance(endpoint, RemoteWriteConfig)
        self._login = _shared_login(login, self._url, writes, endpoint.timeout) if login else None
        with suppress(TransportError):
            self._credentials.headers()  # so that redact knows them before the first request

    @contextmanager
    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[Reply]:
        """Raises TransportError for any failure, and gives a reply of any status."""
        url = f"{self._url.rstrip('/')}/{path.lstrip('/')}" if path else self._url
        if query := "&".join(filter(None, (self._query, urlencode(params or {}, quote_via=quote)))):
            url += f"?{query}"
        if isinstance(data, Mapping):
            data, headers = urlencode(data).encode(), {"Content-Type": _FORM, **(headers or {})}
        self._notice_new_certificates()
        with closing(Deadline(self._endpoint.timeout)) as deadline:
            with deadline.guard():
                response = self._follow(_Request(method, _parsed(url), data, headers or {}), deadline)
            if self._login and response.status == 401:
                self._login.refused()
            try:
                yield Reply(response, deadline, self._credentials.secrets)
            finally:
                _finish(response)

    def redact(self, text: str) -> str:
        return self._credentials.secrets.redact(text)

    def close(self) -> None:
        while self._routes:
            self._routes.popitem()[1].close()

    def _notice_new_certificates(self) -> None:
        tls = self._endpoint.tls_config
        certificates = contents(tls.ca_file, tls.cert_file, tls.key_file)
        if certificates != self._certificates:
            self._certificates = certificates
            self.close()

    def _follow(self, request: _Request, deadline: Deadline) -> BaseHTTPResponse:
        """Every redirect keeps the method and the body: as a GET, a query or a write would be lost."""
        trusted, own = True, _origin(request.url)
        for _ in range(MAX_REDIRECTS + 1):
            response = self._send(request, trusted, deadline)
            if not (self._endpoint.follow_redirects and (location := response.get_redirect_location())):
                return response
            _finish(response)
            request = request._replace(url=_destination(request.url, location))
            trusted = trusted and _origin(request.url) == own
        raise TransportError(f"more than {MAX_REDIRECTS} redirects")

    def _send(self, request: _Request, trusted: bool, deadline: Deadline) -> BaseHTTPResponse:
        _, host, _ = _origin(request.url)
        proxy = self._proxy_for(request.url)
        # Compression costs the server CPU, and saves nothing on the same machine.
        encoding = "identity" if _is_loopback(host) and not proxy else "gzip"
        own = {"User-Agent": "anomaly-exporter", "Accept-Encoding": encoding}
        layers = own, self._credentials_for(request) if trusted else {}, request.headers
        headers = dict(
            {name.lower(): (name, text.encode()) for layer in layers for name, text in layer.items()}.values()
        )
        return self._route(request.url, proxy, trusted).exchange(*request[:3], headers, deadline)

    def _credentials_for(self, request: _Request) -> dict[str, str]:
        headers = self._credentials.headers()
        if self._login:
            unsigned = Unsigned(request.method, request.url.url, request.body, {**headers, **request.headers})
            headers |= checked(self._login.headers(unsigned, self._credentials.secrets))
        return headers

    def _route(self, url: Url, proxy: str | None, trusted: bool) -> Route:
        key = _origin(url), proxy, trusted
        login = self._credentials.login_in(proxy) if proxy else None  # so that redact knows it while it is in use
        if not (route := self._routes.pop(key, None)):
            anonymous = {} if trusted else {"cert_file": None, "key_file": None, "server_name": ""}
            try:
                route = Route(url.url, self._endpoint.tls_config.model_copy(update=anonymous), proxy, login)
            except InputError as error:
                raise TransportError(str(error)) from None
            if len(self._routes) >= _ROUTES_KEPT:
                self._routes.pop(next(iter(self._routes))).close()
        self._routes[key] = route
        return route

    def _proxy_for(self, url: Url) -> str | None:
        scheme, host, port = _origin(url)
        proxy, exceptions = self._endpoint.proxy_url, self._endpoint.no_proxy
        if self._endpoint.proxy_from_environment:
            environment = {} if _is_loopback(host) else urllib.request.getproxies_environment()
            proxy, exceptions = environment.get(scheme), environment.get("no", "")
        return None if any(_covers(entry, host, port) for entry in exceptions.replace(",", " ").split()) else proxy


@lru_cache(4)
def _shared_login(login: OAuth2 | SigV4 | AzureAd | GoogleIam, url: str, writes: bool, timeout: float) -> Login:
    match login:
        case SigV4():
            return aws.Signer(login, url, timeout)
        case AzureAd():
            return Bearer("a token from Azure", partial(azure.token, login, writes, timeout), timeout)
        case GoogleIam():
            return Bearer("a token from Google", partial(google.token, login, writes, timeout), timeout)
    return Bearer("a token from oauth2.token_url", partial(oauth2.token, login, timeout, Transport), timeout)


def _finish(response: BaseHTTPResponse) -> None:
    """A connection whose reply was read to its end is back in its pool. Any other is closed."""
    response.close()
    response.release_conn()


def _destination(url: Url, location: str) -> Url:
    with suppress(ValueError):
        destination = parse_url(urljoin(url.url, location))
        if destination.host and destination.scheme in ("http", "https"):
            return destination
    raise TransportError("the server redirects to an unusable URL")


def _origin(url: Url) -> tuple[str, str, int]:
    scheme = url.scheme or ""
    return scheme, (url.host or "").strip("[]"), url.port or (443 if scheme == "https" else 80)


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of no_proxy (an address, a network, or a domain with an optional port) covers the host."""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    domain = entry.lower().removesuffix(f":{port}").lstrip("*.").strip("[]")
    return entry == "*" or host == domain or host.endswith(f".{domain}")


@lru_cache(16)
def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _seconds_to_wait(retry_after: str) -> float | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else int(retry_after)
        return float(min(max(seconds, 0), MAX_RETRY_AFTER))
    return None
