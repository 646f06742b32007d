"""Logins that expire: a token is fetched once for all threads, and again shortly before it ends."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from exporter.transport.failures import TransportError, connection_cause
from exporter.transport.redaction import Secrets

_MARGIN = 60  # seconds before a token's end at which the next is fetched
# What OAuth servers, Azure and AWS call their errors. The rest of a reply may quote a secret.
_CODE = re.compile(
    r"\b(AADSTS\d+|(?:invalid|unauthorized|unsupported)_(?:request|client|grant|scope|grant_type)|access_denied"
    r"|AccessDenied|ExpiredToken|InvalidClientTokenId|InvalidIdentityToken|SignatureDoesNotMatch)\b"
)


class Unsigned(NamedTuple):
    method: str
    url: str
    body: bytes | None
    headers: Mapping[str, str]


class Login(Protocol):
    def headers(self, request: Unsigned, secrets: Secrets) -> Mapping[str, str]: ...

    def refused(self) -> None:
        """The server has answered 401."""


class Token(NamedTuple):
    text: str
    seconds: float  # for which it is valid


class Renewed[Value]:
    """What `fetch` gives, for as long as it says. Its failures become messages that quote nothing."""

    def __init__(self, what: str, fetch: Callable[[], tuple[Value, float]], timeout: float) -> None:
        self._what, self._fetch, self._timeout = what, fetch, timeout
        self._lock = threading.Lock()
        self._value: Value
        self._until = 0.0

    def get(self) -> Value:
        if not self._lock.acquire(timeout=self._timeout):
            raise TransportError(f"cannot get {self._what}: it takes too long")
        try:
            if (now := time.monotonic()) >= self._until:
                self._value, seconds = self._fetch()
                self._until = now + max(seconds - _MARGIN, seconds / 2)
            return self._value
        except TransportError as error:
            raise TransportError(f"cannot get {self._what}: {error}") from None
        except Exception as error:  # each vendor's library has many kinds
            cause = error_codes(str(error)) or connection_cause(error) or type(error).__name__
            raise TransportError(f"cannot get {self._what}: {cause}") from None
        finally:
            self._lock.release()

    def refused(self) -> None:
        self._until = 0


class Bearer(Renewed[str]):
    def headers(self, request: Unsigned, secrets: Secrets) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {secrets.remember(self.get())}"}


def error_codes(text: str) -> str:
    return ", ".join(dict.fromkeys(_CODE.findall(text)))
