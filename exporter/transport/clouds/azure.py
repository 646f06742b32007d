"""Tokens for Azure Monitor."""

import os
import time
from typing import Any

from azure import identity

from exporter.config.clouds import AzureAd
from exporter.transport.logins import Token

# Each cloud's login server, and the last part of its domains.
_CLOUDS = {
    "AzurePublic": (identity.AzureAuthorityHosts.AZURE_PUBLIC_CLOUD, "com"),
    "AzureChina": (identity.AzureAuthorityHosts.AZURE_CHINA, "cn"),
    "AzureGovernment": (identity.AzureAuthorityHosts.AZURE_GOVERNMENT, "us"),
}
_TOKEN_FILE = "/var/run/secrets/azure/tokens/azure-identity-token"


def token(login: AzureAd, writes: bool, timeout: float) -> Token:
    authority, domain = _CLOUDS[login.cloud]
    resource = f"https://monitor.azure.{domain}/" if writes else f"https://prometheus.monitor.azure.{domain}"
    options: dict[str, Any] = {"connection_timeout": timeout, "read_timeout": timeout, "retry_total": 0}
    # The administrator has named the login server, so Microsoft need not be asked whether it is one.
    server = {"authority": os.environ.get("AZURE_AUTHORITY_HOST", authority), "disable_instance_discovery": True}
    with _credential(login, options, options | server) as credential:
        tenant = {"tenant_id": login.sdk.tenant_id} if login.sdk and login.sdk.tenant_id else {}
        found = credential.get_token(login.scope or f"{resource}/.default", **tenant)
    return Token(found.token, found.expires_on - time.time())


def _credential(login: AzureAd, options: dict[str, Any], with_server: dict[str, Any]) -> Any:
    if application := login.oauth:
        secret = application.client_secret.get_secret_value()
        return identity.ClientSecretCredential(application.tenant_id, application.client_id, secret, **with_server)
    if workload := login.workload_identity:
        file = str(workload.token_file_path or os.environ.get("AZURE_FEDERATED_TOKEN_FILE", _TOKEN_FILE))
        return identity.WorkloadIdentityCredential(
            tenant_id=workload.tenant_id, client_id=workload.client_id, token_file_path=file, **with_server
        )
    if login.managed_identity:
        return identity.ManagedIdentityCredential(client_id=login.managed_identity.client_id or None, **options)
    tenants = [login.sdk.tenant_id] if login.sdk and login.sdk.tenant_id else []
    return identity.DefaultAzureCredential(additionally_allowed_tenants=tenants, **with_server)
