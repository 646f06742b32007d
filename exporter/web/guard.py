"""Who may connect and who may ask, as --web.config.file says at this moment."""

import base64
import hmac
import logging
import secrets
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bcrypt

from exporter.config.load import load_yaml
from exporter.config.web import WebConfig
from exporter.errors import InputError
from exporter.tls import contents, server_context

log = logging.getLogger(__name__)

_BCRYPT_BYTES = 72  # it reads no more of a password


@dataclass(frozen=True)
class Policy:
    config: WebConfig
    context: ssl.SSLContext | None

    def admits(self, certificate: dict[str, Any] | None) -> bool:
        """Whether a client's certificate, which TLS has verified, has one of the allowed names."""
        tls = self.config.tls_server_config
        if not (tls and tls.client_allowed_sans):
            return True
        return any(name in tls.client_allowed_sans for _, name in (certificate or {}).get("subjectAltName", ()))


class PolicyFile:
    """Follows the file and its certificates. While they are bad, the last good policy holds."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._watched: list[Path | None] = []
        self._seen: list[bytes | None] = []
        self._policy = Policy(WebConfig(), None)
        if path:
            self._load(path)

    def current(self) -> Policy:
        if self._path and contents(*self._watched) != self._seen:
            try:
                self._load(self._path)
                log.info("reloaded the web configuration")
            except InputError as error:
                log.error("keeping the previous web configuration: %s", error)
        return self._policy

    def _load(self, path: Path) -> None:
        # Contents are noted before they are used, so that a change in between is seen the next time.
        self._watched, self._seen = [path], contents(path)
        config = load_yaml(path, WebConfig)
        # An empty or half-written file is valid, and would let everyone in.
        if lifted := self._policy.config.protections - config.protections:
            raise InputError(f"{path}: turning off {' and '.join(sorted(lifted))} takes a restart")
        if tls := config.tls_server_config:
            self._watched += [tls.cert_file, tls.key_file, tls.client_ca_file]
            self._seen += contents(*self._watched[1:])
        self._policy = Policy(config, server_context(tls) if tls else None)


@dataclass(frozen=True, repr=False)
class Login:
    """A password that a client sent, and the hash that it must match."""

    password: bytes
    hashed: bytes
    user_exists: bool

    @classmethod
    def parse(cls, authorization: str, config: WebConfig) -> Login | None:
        scheme, _, encoded = authorization.partition(" ")
        try:
            name, _, password = base64.b64decode(encoded).partition(b":")
            user = name.decode()
        except ValueError:
            return None
        if scheme.lower() != "basic":
            return None
        users = config.basic_auth_users
        # An unknown user costs a check too, so that timing does not tell which users exist.
        hashed = users.get(user) or next(iter(users.values()))
        return cls(password[:_BCRYPT_BYTES], hashed.get_secret_value().encode(), user in users)


class Passwords:
    """Remembers only right passwords, so no number of wrong ones can push them out."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes()
        self._right: dict[bytes, bytes] = {}

    def remembers(self, login: Login) -> bool:
        return hmac.compare_digest(self._right.get(login.hashed, b""), self._digest(login)) and login.user_exists

    def verify(self, login: Login) -> bool:
        """Slow, unless the password is remembered."""
        if self.remembers(login):
            return True
        if right := bcrypt.checkpw(login.password, login.hashed) and login.user_exists:
            self._right[login.hashed] = self._digest(login)
        return right

    def _digest(self, login: Login) -> bytes:
        return hmac.digest(self._key, login.password, "sha256")
