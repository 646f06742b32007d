"""Connections that obey our deadline and our TLS settings."""

import logging
import socket
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ProtocolError, ProxyError, SSLError
from urllib3.util import Url

from exporter.config.access import TlsConfig
from exporter.tls import client_context
from exporter.transport.deadline import Deadline

# Its messages quote URLs and reply headers, either of which may hold a secret.
logging.getLogger("urllib3").setLevel(logging.CRITICAL)
urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
_LEFT_TO_US = ("retries", "redirect", "assert_same_host", "preload_content", "decode_content")


@dataclass
class _Attempt:
    deadline: Deadline
    connected: bool = False  # rather than reused an open connection


_attempt: ContextVar[_Attempt] = ContextVar("attempt")


class _Connection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        attempt = _attempt.get()
        attempt.connected = True
        return attempt.deadline.connect(super()._new_conn)

    def request(self, *args: Any, **kwargs: Any) -> None:
        if self.sock:
            _attempt.get().deadline.watch(self.sock)
        super().request(*args, **kwargs)


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class Route:
    """To one server, directly or through a proxy. It keeps one connection open."""

    def __init__(self, url: str, tls: TlsConfig, proxy: str | None, proxy_login: str | None) -> None:
        secure, options = url.startswith("https:"), dict[str, Any]()
        if secure:
            context = client_context(tls)
            options = {"ssl_context": context, "cert_reqs": context.verify_mode}
            options |= {"server_hostname": tls.server_name} if tls.server_name else {}
        manager = urllib3.PoolManager()
        if proxy:
            manager = urllib3.ProxyManager(
                proxy, proxy_headers={"Proxy-Authorization": proxy_login} if proxy_login else {}
            )
        self._pool = manager.connection_from_url(url, options)
        self._pool.ConnectionCls = _TlsConnection if self._pool.scheme == "https" else _Connection
        self._forwarded = bool(proxy) and not secure

    def exchange(
        self, method: str, url: Url, body: bytes | None, headers: Mapping[str, bytes], deadline: Deadline
    ) -> urllib3.BaseHTTPResponse:
        """Sends the request and reads the reply's headers."""
        target = url._replace(auth=None, fragment=None).url if self._forwarded else url.request_uri
        options: dict[str, Any] = dict.fromkeys(_LEFT_TO_US, False) | {"headers": headers}
        while True:
            _attempt.set(attempt := _Attempt(deadline))
            try:
                return self._pool.urlopen(method, target, body, timeout=deadline.remaining(), **options)
            except ProtocolError, ProxyError, SSLError:
                # A server may close an idle connection just as it is reused. The next attempt opens a new one.
                if attempt.connected:
                    raise

    def close(self) -> None:
        self._pool.close()
