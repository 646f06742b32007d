"""TLS contexts from certificate files, for clients and the server alike."""

import re
import ssl
from pathlib import Path

from exporter.config.access import TlsConfig
from exporter.config.web import TlsServerConfig
from exporter.errors import InputError


def contents(*paths: Path | None) -> list[bytes | None]:
    """What the files hold now, to tell whether they have changed. Times and sizes can miss a change."""
    found: list[bytes | None] = []
    for path in paths:
        try:
            found.append(path.read_bytes() if path else None)
        except OSError:
            found.append(None)
    return found


def client_context(config: TlsConfig) -> ssl.SSLContext:
    context = _context(ssl.PROTOCOL_TLS_CLIENT, config, config.ca_file)
    if config.insecure_skip_verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not config.ca_file:
        context.load_default_certs()
    return context


def server_context(config: TlsServerConfig) -> ssl.SSLContext:
    context = _context(ssl.PROTOCOL_TLS_SERVER, config, config.client_ca_file)
    if config.verifies_clients:
        optional = config.client_auth_type == "VerifyClientCertIfGiven"
        context.verify_mode = ssl.CERT_OPTIONAL if optional else ssl.CERT_REQUIRED
    if config.cipher_suites:
        _restrict_ciphers(context, config.cipher_suites)
    return context


def _context(protocol: int, config: TlsConfig | TlsServerConfig, ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3 if config.min_version == "TLS13" else ssl.TLSVersion.TLSv1_2
    context.maximum_version = ssl.TLSVersion.TLSv1_3 if config.max_version == "TLS13" else ssl.TLSVersion.TLSv1_2
    # As in Prometheus, an intermediate authority in the file is enough.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"cannot load the certificate authority {ca_file}: {cause}") from None
    try:
        if config.cert_file:
            # Without a password, an encrypted key would prompt on the terminal.
            context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        cause = "they are not a matching, unencrypted PEM pair" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"cannot load the certificate {config.cert_file} and key {config.key_file}: {cause}") from None
    return context


def _restrict_ciphers(context: ssl.SSLContext, suites: list[str]) -> None:
    """Keeps those of Python's secure defaults that the list names. TLS 1.3 has a fixed set."""
    wanted = {re.sub(r"^TLS_|WITH_|CBC_|(?<=POLY1305)_SHA256|_", "", suite) for suite in suites}
    names = [cipher["name"] for cipher in context.get_ciphers() if cipher["name"].replace("-", "") in wanted]
    if names:
        context.set_ciphers(":".join(names))
    elif context.minimum_version < ssl.TLSVersion.TLSv1_3:
        raise InputError("cipher_suites names no secure TLS 1.2 suite, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
