"""How to reach other servers. The field names are Prometheus's own."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from exporter.config.clouds import AzureAd, GoogleIam, SigV4
from exporter.config.fields import Duration, FilePath, LabelName, Name, Section, Timeout

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = re.compile("accept-encoding|connection|content-.*|transfer-encoding|x-prometheus-remote-write-version")
_LOGINS = ("basic_auth", "authorization", "oauth2", "sigv4", "azuread", "google_iam")


def _http_url(text: str) -> str:
    # No message repeats the text, which may hold a password.
    text = text.strip()
    if not text.lower().startswith(("http://", "https://")):
        raise ValueError("a URL must start with http:// or https://, like http://localhost:9090")
    if re.search(r"[\s\\\x00-\x1f\x7f]", text):
        raise ValueError("a URL cannot hold spaces, backslashes or control characters; percent-encode them")
    if re.search(r"^[^/]*//.*[/?#].*@|#", text):
        raise ValueError("percent-encode the URL's special characters: / is %2F, ? is %3F, # is %23 and @ is %40")
    try:
        parts = urlsplit(text)
        usable = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("a URL needs a host, and a port from 1 to 65535 if any, like http://localhost:9090")
    return text


def _token(text: str) -> str:
    if not _TOKEN.fullmatch(text):
        raise ValueError("this must be one word of letters, digits and hyphens")
    return text


def _header_name(name: str) -> str:
    if _OWN_HEADERS.fullmatch(name.lower()):
        raise ValueError(f"the exporter sets {name} itself")
    return _token(name)


def _not_both(section: Section, first: str, second: str) -> None:
    if getattr(section, first) and getattr(section, second):
        raise ValueError(f"set {first} or {second}, not both")


def without_secrets(url: str) -> str:
    """The URL without its user, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


Url = Annotated[str, AfterValidator(_http_url)]
_TlsVersion = Literal["TLS10", "TLS11", "TLS12", "TLS13"]


class BasicAuth(Section):
    username: str = ""
    username_file: FilePath | None = None
    password: SecretStr = SecretStr("")
    password_file: FilePath | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _not_both(self, "username", "username_file")
        _not_both(self, "password", "password_file")
        return self


class Authorization(Section):
    type: Annotated[str, AfterValidator(_token)] = "Bearer"
    credentials: SecretStr = SecretStr("")
    credentials_file: FilePath | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _not_both(self, "credentials", "credentials_file")
        if not (self.credentials or self.credentials_file):
            raise ValueError("set credentials or credentials_file")
        return self


class TlsVersions(Section):
    """Nothing older than TLS 1.2 is spoken, whatever min_version allows."""

    min_version: _TlsVersion = "TLS12"
    max_version: _TlsVersion = "TLS13"

    @model_validator(mode="after")
    def _some_version(self) -> Self:
        if self.max_version < max(self.min_version, "TLS12"):
            raise ValueError("max_version must be at least TLS12, and at least min_version")
        return self


class TlsConfig(TlsVersions):
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    server_name: str = ""
    insecure_skip_verify: bool = False

    @model_validator(mode="after")
    def _whole_pair(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("a client certificate needs both cert_file and key_file")
        return self


class Header(Section):
    values: list[str] = Field(default_factory=list)
    secrets: list[SecretStr] = Field(default_factory=list)
    files: list[FilePath] = Field(default_factory=list)


class Connection(Section):
    tls_config: TlsConfig = Field(default_factory=TlsConfig)
    proxy_url: Url | None = Field(default=None, repr=False)
    no_proxy: str = ""
    proxy_from_environment: bool = False

    @model_validator(mode="after")
    def _one_proxy(self) -> Self:
        _not_both(self, "proxy_url", "proxy_from_environment")
        if self.no_proxy and not self.proxy_url:
            raise ValueError("no_proxy needs proxy_url")
        return self


class OAuth2(Connection):
    client_id: Name
    client_secret: SecretStr = SecretStr("")
    client_secret_file: FilePath | None = None
    token_url: Url = Field(repr=False)
    scopes: tuple[str, ...] = ()
    endpoint_params: dict[str, str] = Field(default_factory=dict, repr=False)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _not_both(self, "client_secret", "client_secret_file")
        return self

    def __hash__(self) -> int:
        return hash((self.client_id, self.token_url))


class Endpoint(Connection):
    url: Url = Field(repr=False)
    timeout: Timeout = 30
    basic_auth: BasicAuth | None = None
    authorization: Authorization | None = None
    oauth2: OAuth2 | None = None
    sigv4: SigV4 | None = None
    azuread: AzureAd | None = None
    google_iam: GoogleIam | None = None
    http_headers: dict[Annotated[str, AfterValidator(_header_name)], Header] = Field(default_factory=dict)
    follow_redirects: bool = True

    @property
    def display_url(self) -> str:
        return without_secrets(self.url)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        logins = {
            **{name: getattr(self, name) for name in _LOGINS},
            "a user in the URL": "@" in self.url,
            "an Authorization header": any(name.lower() == "authorization" for name in self.http_headers),
        }
        if len(given := [name for name, login in logins.items() if login]) > 1:
            raise ValueError(f"set {given[0]} or {given[1]}, not both")
        return self


class PrometheusConfig(Endpoint):
    url: Url = Field(default="http://localhost:9090", repr=False)
    query_offset: Duration = 30
    history_load: float = Field(default=0.25, gt=0, le=1)  # the share of one server core that history may use


class RemoteWriteConfig(Endpoint):
    labels: dict[LabelName, str] = Field(default_factory=dict)
    max_samples_per_send: int = Field(default=2000, ge=1, le=100_000)
    max_queue_bytes: int = Field(default=64 << 20, ge=1 << 10)
