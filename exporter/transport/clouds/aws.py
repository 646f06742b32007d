"""Signs requests for Amazon's managed service."""

import os
import re
from collections.abc import Mapping
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.session import Session

from detectors.settings import HOUR, MINUTE
from exporter.config.clouds import SigV4
from exporter.transport.failures import TransportError
from exporter.transport.logins import Renewed, Unsigned
from exporter.transport.redaction import Secrets

_FOUND_KEYS_LAST = 5 * MINUTE  # botocore renews temporary keys when they have 10 minutes left


class Signer(Renewed[tuple[Any, str]]):
    def __init__(self, login: SigV4, url: str, timeout: float) -> None:
        super().__init__("credentials for AWS", self._keys_and_region, timeout)
        self._login, self._url = login, url

    def headers(self, request: Unsigned, secrets: Secrets) -> Mapping[str, str]:
        keys, region = self.get()
        secrets.remember(keys.token or "")
        secrets.remember(keys.secret_key)
        signed = AWSRequest(request.method, request.url, dict(request.headers), request.body)
        SigV4Auth(keys, self._login.service_name, region).add_auth(signed)
        return dict(signed.headers)

    def _keys_and_region(self) -> tuple[tuple[Any, str], float]:
        login = self._login
        session = Session(profile=login.profile or None)
        limits = {"connect_timeout": self._timeout, "read_timeout": self._timeout, "retries": {"max_attempts": 0}}
        session.set_default_client_config(Config(use_fips_endpoint=login.use_fips_sts_endpoint or None, **limits))
        in_url = re.search(r"aps-workspaces(?:-fips)?\.([a-z0-9-]+)\.", self._url)
        region = login.region or (in_url and in_url[1]) or os.environ.get("AWS_REGION")
        region = region or session.get_config_variable("region")
        if not region:
            raise TransportError("no region is known; set sigv4.region")
        session.set_config_variable("region", region)
        if login.access_key:
            session.set_credentials(login.access_key, login.secret_key.get_secret_value())
        if not (found := session.get_credentials()):
            raise TransportError("none were found; give the pod or machine a role, or set access_key and secret_key")
        if not login.role_arn:
            return (found.get_frozen_credentials(), region), _FOUND_KEYS_LAST
        external = {"ExternalId": login.external_id.get_secret_value()} if login.external_id else {}
        role = session.create_client("sts").assume_role(
            RoleArn=login.role_arn, RoleSessionName="anomaly-exporter", DurationSeconds=HOUR, **external
        )["Credentials"]
        return (Credentials(role["AccessKeyId"], role["SecretAccessKey"], role["SessionToken"]), region), HOUR
