"""OAuth 2's client credentials grant."""

from collections.abc import Callable
from contextlib import closing
from typing import Any
from urllib.parse import quote_plus

import msgspec
from pydantic import SecretStr

from detectors.settings import HOUR
from exporter.config.access import BasicAuth, Connection, Endpoint, OAuth2
from exporter.transport.credentials import read_secret
from exporter.transport.failures import TransportError
from exporter.transport.logins import Token, error_codes


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float | None = None


def token(login: OAuth2, timeout: float, connect: Callable[[Endpoint], Any]) -> Token:
    """Servers want the client's secret in a header or in the form, and none says which."""
    file = login.client_secret_file
    secret = read_secret(file) if file else login.client_secret.get_secret_value()
    route = {name: getattr(login, name) for name in Connection.model_fields}
    server = Endpoint.model_construct(url=login.token_url, timeout=timeout, follow_redirects=False, **route)
    form = {"grant_type": "client_credentials", **({"scope": " ".join(login.scopes)} if login.scopes else {})}
    header = BasicAuth(username=quote_plus(login.client_id), password=SecretStr(quote_plus(secret)))
    for basic, fields in (header, {}), (None, {"client_id": login.client_id, "client_secret": secret}):
        with (
            closing(connect(server.model_copy(update={"basic_auth": basic}))) as transport,
            transport.request("POST", "", data=form | login.endpoint_params | fields) as reply,
        ):
            body = next(reply.chunks(), b"")
        if reply.status not in (400, 401):
            break
    if reply.status != 200:
        raise TransportError(f"HTTP {reply.status} {error_codes(body.decode(errors='replace'))}".strip())
    try:
        grant = msgspec.json.decode(body, type=_Grant, strict=False)
    except ValueError:
        raise TransportError("the reply has no access_token; check token_url") from None
    return Token(grant.access_token, grant.expires_in or HOUR)
