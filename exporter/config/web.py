"""The file behind --web.config.file, in the format of Prometheus's exporter toolkit."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from exporter.config.access import TlsVersions
from exporter.config.fields import FilePath, Section


def _bcrypt_hash(secret: SecretStr) -> SecretStr:
    pattern = r"\$2[abxy]\$(0[4-9]|[12][0-9]|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}"
    if not re.fullmatch(pattern, secret.get_secret_value()):
        raise ValueError("this is not a bcrypt hash; make one with: htpasswd -nBC 10 USER")
    return secret


def _header_value(text: str) -> str:
    value = " ".join(text.split())
    if not (value.isascii() and value.isprintable()):
        raise ValueError("a header's value must be printable ASCII")
    return value


class TlsServerConfig(TlsVersions):
    cert_file: FilePath
    key_file: FilePath
    client_ca_file: FilePath | None = None
    # OpenSSL verifies every certificate that it asks for, which rules out RequireAnyClientCert.
    client_auth_type: Literal[
        "NoClientCert", "RequestClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"
    ] = "NoClientCert"
    client_allowed_sans: list[str] = Field(default_factory=list)
    cipher_suites: list[str] = Field(default_factory=list)
    prefer_server_cipher_suites: bool = True  # has no effect, as in the toolkit

    @property
    def verifies_clients(self) -> bool:
        return "Verify" in self.client_auth_type

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.verifies_clients and not self.client_ca_file:
            raise ValueError(f"{self.client_auth_type} needs client_ca_file")
        if (self.client_ca_file or self.client_allowed_sans) and not self.verifies_clients:
            raise ValueError("client certificates would go unchecked; set client_auth_type: RequireAndVerifyClientCert")
        return self


SecurityHeader = Literal[
    "Content-Security-Policy",
    "Strict-Transport-Security",
    "X-Content-Type-Options",
    "X-Frame-Options",
    "X-XSS-Protection",
]


class HttpServerConfig(Section):
    http2: bool = True  # has no effect: clients settle on HTTP/1.1
    headers: dict[SecurityHeader, Annotated[str, AfterValidator(_header_value)]] = Field(default_factory=dict)


class WebConfig(Section):
    tls_server_config: TlsServerConfig | None = None
    http_server_config: HttpServerConfig = Field(default_factory=HttpServerConfig)
    basic_auth_users: dict[str, Annotated[SecretStr, AfterValidator(_bcrypt_hash)]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, sections: object) -> object:
        """As in the toolkit. A misspelt key is still refused."""
        if not isinstance(sections, dict):
            return sections
        return {key: value for key, value in sections.items() if value not in (None, {}) or key not in cls.model_fields}

    @property
    def protections(self) -> set[str]:
        """The keys that keep someone out."""
        tls = self.tls_server_config
        keys = {
            "basic_auth_users": self.basic_auth_users,
            "tls_server_config": tls,
            "client_auth_type": tls and tls.client_auth_type == "RequireAndVerifyClientCert",
            "client_allowed_sans": tls and tls.client_allowed_sans,
        }
        return {key for key, active in keys.items() if active}
