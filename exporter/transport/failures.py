"""Why a request failed, in words that are the same at every attempt and quote nothing that was sent or received."""

import http.client
import re
import socket
import ssl
from collections.abc import Iterator
from typing import Any

import urllib3.exceptions
from isal import igzip, igzip_lib

from exporter.errors import RunError

_InflateError: Any = igzip_lib.IsalError  # its stub calls it an instance
# Libraries raise ValueError for a URL or a header that they cannot use.
FAILURES = (OSError, EOFError, ValueError, http.client.HTTPException, urllib3.exceptions.HTTPError, _InflateError)
_REFUSED = re.compile("ALERT_(.*CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|DECRYPT_ERROR)")


class TransportError(RunError):
    """A request got no whole reply."""


def describe(failure: BaseException) -> str:
    cause = connection_cause(failure) or "the reply is not valid HTTP"
    through_proxy = any(isinstance(error, urllib3.exceptions.ProxyError) for error in _chain(failure))
    return f"proxy: {cause}" if through_proxy else cause


def connection_cause(failure: BaseException) -> str:
    return next(filter(None, map(_cause, reversed(list(_chain(failure))))), "")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        wrapped = (argument for argument in error.args if isinstance(argument, BaseException))
        error = error.__cause__ or error.__context__ or next(wrapped, None)


def _cause(error: BaseException) -> str | None:
    match error:
        case ssl.SSLCertVerificationError():
            return f"the server's certificate is not trusted: {error.verify_message.rstrip('.')}; see tls_config"
        # It is a race whether a refused certificate shows as an alert or as the end of the connection.
        case ssl.SSLError() if isinstance(error, ssl.SSLEOFError) or _REFUSED.search(str(error)):
            return "the server ended the TLS connection; if it wants a client certificate, check tls_config.cert_file"
        case ConnectionResetError() | BrokenPipeError():
            return "the server closed the connection before the reply was complete"
        case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
            return "the server does not speak TLS; try http://"
        case ssl.SSLError(reason=str(reason)):
            return f"TLS failed: {reason.lower().replace('_', ' ')}"
        case socket.gaierror():
            return "the host name does not resolve"
        case http.client.IncompleteRead() | urllib3.exceptions.InvalidChunkLength() | EOFError():
            return "the reply was cut off"
        case igzip.BadGzipFile() | _InflateError():
            return "the reply is not valid gzip"
        case OSError(strerror=str(text)):
            return text.lower()
        case OSError() if refusal := re.match(r"Tunnel connection failed: (\d+)", str(error)):
            return f"the tunnel was refused with HTTP {refusal[1]}"
        case urllib3.exceptions.ProtocolError() if "ended prematurely" in str(error):
            return "the reply was cut off"
        case urllib3.exceptions.LocationValueError():
            return "the URL of the server or the proxy is not usable"
    return None
