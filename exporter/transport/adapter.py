"""Connections for `requests` that obey our deadline and our TLS settings."""

import logging
import socket
import ssl
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from exporter.config.access import TlsConfig
from exporter.tls import client_context
from exporter.transport.deadline import Deadline

# Its messages quote URLs and reply headers, either of which may hold a secret.
logging.getLogger("urllib3").setLevel(logging.CRITICAL)
urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)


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


class Adapter(HTTPAdapter):
    """Used without a Session, which would add cookies, .netrc and the environment, and read redirects' bodies."""

    def __init__(self, tls: TlsConfig, login_in: Callable[[str], str | None]) -> None:
        super().__init__(pool_connections=2, pool_maxsize=1)
        self._tls = tls
        self._login_in = login_in

    def exchange(self, request: requests.PreparedRequest, proxy: str | None, deadline: Deadline) -> requests.Response:
        """Sends the request and reads the reply's headers."""
        proxies = {"all": proxy} if proxy else {}
        while True:
            _attempt.set(attempt := _Attempt(deadline))
            try:
                return self.send(request, stream=True, timeout=deadline.remaining(), proxies=proxies)
            except requests.ConnectionError:
                # A server may close an idle connection just as it is reused. The next attempt opens a new one.
                if attempt.connected:
                    raise

    @cached_property
    def _context(self) -> ssl.SSLContext:
        return client_context(self._tls)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "http":
            return host, {}
        return host, {
            "ssl_context": self._context,
            "cert_reqs": self._context.verify_mode,
            "server_hostname": self._tls.server_name or None,
        }

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        pool.ConnectionCls = _TlsConnection if pool.scheme == "https" else _Connection
        return pool

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The context says whom to trust; `requests` would add its own authorities to ca_file."""

    def proxy_headers(self, proxy: str) -> dict[str, str]:
        login = self._login_in(proxy)
        return {"Proxy-Authorization": login} if login else {}
