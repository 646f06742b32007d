"""Requests to one endpoint, bounded in time, that keep its secrets to it."""

import ipaddress
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from isal import igzip
from requests.structures import CaseInsensitiveDict
from urllib3.util import parse_url

from exporter.config.access import Endpoint
from exporter.errors import InputError
from exporter.tls import contents
from exporter.transport.adapter import Adapter
from exporter.transport.credentials import Credentials
from exporter.transport.deadline import Deadline
from exporter.transport.failures import TransportError

CHUNK_BYTES = 1 << 20
EXCERPT_BYTES = 4096
MAX_REDIRECTS = 10
MAX_RETRY_AFTER = 600


class Reply:
    """A reply whose body is still to be read, once, inside the request's `with` block."""

    def __init__(self, response: requests.Response, deadline: Deadline, credentials: Credentials) -> None:
        self.status: int = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self.retry_after = _seconds_to_wait(response.headers.get("Retry-After", "").strip())
        self._raw = response.raw
        self._deadline = deadline
        self._credentials = credentials

    def chunks(self) -> Iterator[bytes]:
        """The decompressed body."""
        return self._pieces(CHUNK_BYTES)

    def excerpt(self) -> str:
        """The start of the body, without secrets. Empty if it cannot be read: the status says more than that fault."""
        start = b""
        with suppress(TransportError):
            start = next(self._pieces(EXCERPT_BYTES), b"")
        redact = self._credentials.redact_start if len(start) == EXCERPT_BYTES else self._credentials.redact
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
        self._adapters: dict[bool, Adapter] = {}  # for the endpoint's own server, and for any other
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
        parts = urlsplit(self._endpoint.url)
        url = self._endpoint.display_url
        if path:
            url = f"{url.rstrip('/')}/{path.lstrip('/')}"
        request = requests.Request(method, f"{url}?{parts.query}", params=params, data=data)
        self._notice_new_certificates()
        with closing(Deadline(self._endpoint.timeout)) as deadline:
            with deadline.guard():
                response = self._follow(request, headers or {}, deadline)
            with response:
                yield Reply(response, deadline, self._credentials)

    def redact(self, text: str) -> str:
        return self._credentials.redact(text)

    def close(self) -> None:
        while self._adapters:
            self._adapters.popitem()[1].close()

    def _notice_new_certificates(self) -> None:
        tls = self._endpoint.tls_config
        certificates = contents(tls.ca_file, tls.cert_file, tls.key_file)
        if certificates != self._certificates:
            self._certificates = certificates
            self.close()

    def _follow(self, request: requests.Request, headers: Mapping[str, str], deadline: Deadline) -> requests.Response:
        """Every redirect keeps the method and the body: as a GET, a query or a write would be lost."""
        trusted = True
        for _ in range(MAX_REDIRECTS + 1):
            response = self._send(request, headers, trusted, deadline)
            if not (response.is_redirect and self._endpoint.follow_redirects):
                return response
            response.close()
            request.url, request.params = _destination(response), {}
            trusted = trusted and _origin(request.url) == _origin(self._endpoint.url)
        raise TransportError(f"more than {MAX_REDIRECTS} redirects")

    def _send(
        self, request: requests.Request, headers: Mapping[str, str], trusted: bool, deadline: Deadline
    ) -> requests.Response:
        _, host, _ = _origin(request.url)
        proxy = self._proxy_for(request.url)
        if proxy:
            self._credentials.login_in(proxy)  # so that redact knows it for as long as it is in use
        # Compression costs the server CPU, and saves nothing on the same machine.
        encoding = "identity" if _is_loopback(host) and not proxy else "gzip"
        merged = CaseInsensitiveDict({"User-Agent": "anomaly-exporter", "Accept-Encoding": encoding})
        merged.update(self._credentials.headers() if trusted else {})
        merged.update(headers)
        request.headers = {name: value.encode() for name, value in merged.items()}
        try:
            return self._adapter(trusted).exchange(request.prepare(), proxy, deadline)
        except InputError as error:
            raise TransportError(str(error)) from None

    def _adapter(self, trusted: bool) -> Adapter:
        if trusted not in self._adapters:
            anonymous = {} if trusted else {"cert_file": None, "key_file": None, "server_name": ""}
            tls = self._endpoint.tls_config.model_copy(update=anonymous)
            self._adapters[trusted] = Adapter(tls, self._credentials.login_in)
        return self._adapters[trusted]

    def _proxy_for(self, url: str) -> str | None:
        scheme, host, port = _origin(url)
        proxy, exceptions = self._endpoint.proxy_url, self._endpoint.no_proxy
        if self._endpoint.proxy_from_environment:
            environment = {} if _is_loopback(host) else urllib.request.getproxies_environment()
            proxy, exceptions = environment.get(scheme), environment.get("no", "")
        return None if any(_covers(entry, host, port) for entry in exceptions.replace(",", " ").split()) else proxy


def _destination(redirect: requests.Response) -> str:
    with suppress(ValueError):
        url = urljoin(redirect.url, redirect.headers["Location"])
        scheme, host, _ = _origin(url)
        if host and scheme in ("http", "https"):
            return url
    raise TransportError("the server redirects to an unusable URL")


def _origin(url: str) -> tuple[str, str, int]:
    # Parsed as it will be for the connection, which urlsplit does not always match.
    parts = parse_url(url)
    scheme = parts.scheme or ""
    return scheme, (parts.host or "").strip("[]"), parts.port or (443 if scheme == "https" else 80)


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of no_proxy (an address, a network, or a domain with an optional port) covers the host."""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    domain = entry.lower().removesuffix(f":{port}").lstrip("*.").strip("[]")
    return entry == "*" or host == domain or host.endswith(f".{domain}")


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
