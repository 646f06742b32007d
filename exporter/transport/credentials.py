"""An endpoint's secrets: the headers that carry them, and their removal from text."""

import base64
import json
from pathlib import Path
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from pydantic import SecretStr

from exporter.config.access import Endpoint
from exporter.transport.failures import TransportError

# Beyond those in use, so that a message may also quote a secret that has just been rotated.
_REMEMBERED = 64
# A shorter value in the URL's query is an option, such as nocache=1.
_SHORTEST_QUERY_SECRET = 8


class Credentials:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._secrets: dict[str, None] = {}  # the last used is last

    def headers(self) -> dict[str, str]:
        """For the endpoint's own server only. Files are read afresh."""
        endpoint = self._endpoint
        headers = {
            name: ", ".join([*header.values, *map(self._secret, header.secrets), *map(self._secret, header.files)])
            for name, header in endpoint.http_headers.items()
        }
        if basic := endpoint.basic_auth:
            user = _read(basic.username_file) if basic.username_file else basic.username
            headers["Authorization"] = self._basic(user, self._secret(basic.password_file or basic.password))
        elif token := endpoint.authorization:
            credentials = self._secret(token.credentials_file or token.credentials)
            headers["Authorization"] = f"{token.type} {credentials.strip()}"
        elif login := self.login_in(endpoint.url):
            headers["Authorization"] = login
        for _, value in parse_qsl(urlsplit(endpoint.url).query):
            if len(value) >= _SHORTEST_QUERY_SECRET:
                self._remember(value)
        for name, value in headers.items():
            if not value.strip().isprintable():
                raise TransportError(f"the value for the {name} header holds a line break or a control character")
        return {name: value.strip() for name, value in headers.items()}

    def login_in(self, url: str) -> str | None:
        """The Authorization value for the user and password inside a URL."""
        parts = urlsplit(url)
        if parts.username is None:
            return None
        user, password = unquote(parts.username), unquote(parts.password or "")
        self._remember(password or user)  # a user alone is a token
        return self._basic(user, password)

    def redact(self, text: str) -> str:
        for spelling in self._spellings():
            text = text.replace(spelling, "<secret>")
        return text

    def redact_start(self, text: str) -> str:
        """For the start of a longer text, which may end in the middle of a secret."""
        text = self.redact(text)
        cut = (size for form in self._spellings() for size in range(1, len(form)) if text.endswith(form[:size]))
        return text[: len(text) - max(cut, default=0)]

    def _spellings(self) -> list[str]:
        forms: set[str] = set()
        for secret in list(self._secrets):
            in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
            in_go_json = in_json.translate({ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"})
            forms |= {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], in_json, in_go_json}
        return sorted(forms, key=lambda form: (-len(form), form))

    def _basic(self, user: str, password: str) -> str:
        return "Basic " + self._remember(base64.b64encode(f"{user}:{password}".encode()).decode())

    def _secret(self, source: Path | SecretStr) -> str:
        return self._remember(_read(source) if isinstance(source, Path) else source.get_secret_value())

    def _remember(self, secret: str) -> str:
        if core := secret.strip():
            self._secrets.pop(core, None)
            self._secrets[core] = None
            if len(self._secrets) > _REMEMBERED:
                del self._secrets[next(iter(self._secrets))]
        return secret


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise TransportError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise TransportError(f"{path} is not UTF-8 text") from None
    if not text:
        raise TransportError(f"{path} is empty")
    return text
