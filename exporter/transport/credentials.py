"""An endpoint's fixed secrets, and the headers that carry them."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from exporter.config.access import Endpoint
from exporter.transport.failures import TransportError
from exporter.transport.redaction import Secrets

_HOLDS_SECRET = re.compile("auth|cookie|key|token|secret", re.IGNORECASE)


class Credentials:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.secrets = Secrets()

    def headers(self) -> dict[str, str]:
        """For the endpoint's own server only. Files are read afresh."""
        endpoint = self._endpoint
        headers = {
            name: ", ".join([*header.values, *map(self._secret, header.secrets), *map(self._secret, header.files)])
            for name, header in endpoint.http_headers.items()
        }
        for name, header in endpoint.http_headers.items():
            if header.secrets or header.files or _HOLDS_SECRET.search(name):
                self.secrets.remember(headers[name].rpartition(" ")[2])  # a token may be quoted without its scheme
        if basic := endpoint.basic_auth:
            user = read_secret(basic.username_file) if basic.username_file else basic.username
            headers["Authorization"] = self._basic(user, self._secret(basic.password_file or basic.password))
        elif token := endpoint.authorization:
            credentials = self._secret(token.credentials_file or token.credentials)
            headers["Authorization"] = f"{token.type} {credentials.strip()}"
        elif login := self.login_in(endpoint.url):
            headers["Authorization"] = login
        for parameter in urlsplit(endpoint.url).query.split("&"):
            value = parameter.partition("=")[2]
            self.secrets.remember(unquote(value if value.strip("=") else parameter))  # a name alone may be a token
        return checked(headers)

    def login_in(self, url: str) -> str | None:
        """The Authorization value for the user and password inside a URL."""
        parts = urlsplit(url)
        if parts.username is None:
            return None
        user, password = unquote(parts.username), unquote(parts.password or "")
        self.secrets.remember(password or user)  # a user alone is a token
        return self._basic(user, password)

    def _basic(self, user: str, password: str) -> str:
        return "Basic " + self.secrets.remember(base64.b64encode(f"{user}:{password}".encode()).decode())

    def _secret(self, source: Path | SecretStr) -> str:
        return self.secrets.remember(read_secret(source) if isinstance(source, Path) else source.get_secret_value())


def checked(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not value.strip().isprintable():
            raise TransportError(f"the value for the {name} header holds a line break or a control character")
    return {name: value.strip() for name, value in headers.items()}


def read_secret(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise TransportError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise TransportError(f"{path} is not UTF-8 text") from None
    if not text:
        raise TransportError(f"{path} is empty")
    return text
