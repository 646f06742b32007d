"""Logins to the clouds' managed Prometheus services. The field names are Prometheus's own."""

from importlib.util import find_spec
from typing import ClassVar, Literal, Self

from pydantic import SecretStr, model_validator

from exporter.config.fields import FilePath, Name, Section


class CloudLogin(Section):
    library: ClassVar[str]
    extra: ClassVar[str]

    @model_validator(mode="after")
    def _installed(self) -> Self:
        if not (find_spec(self.library.partition(".")[0]) and find_spec(self.library)):
            raise ValueError(f"needs a library; install it from the project's folder: pip install '.[{self.extra}]'")
        return self


class SigV4(CloudLogin):
    library, extra = "botocore", "aws"
    region: str = ""
    access_key: str = ""
    secret_key: SecretStr = SecretStr("")
    profile: str = ""
    role_arn: str = ""
    external_id: SecretStr = SecretStr("")
    use_fips_sts_endpoint: bool = False
    service_name: Name = "aps"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.access_key) != bool(self.secret_key):
            raise ValueError("set both access_key and secret_key, or neither")
        if self.external_id and not self.role_arn:
            raise ValueError("external_id needs role_arn")
        return self


class ManagedIdentity(Section):
    client_id: str = ""  # empty for the machine's own identity


class WorkloadIdentity(Section):
    client_id: Name
    tenant_id: Name
    token_file_path: FilePath | None = None


class AzureApplication(Section):
    client_id: Name
    client_secret: SecretStr
    tenant_id: Name


class AzureSdk(Section):
    tenant_id: str = ""


class AzureAd(CloudLogin):
    library, extra = "azure.identity", "azure"
    cloud: Literal["AzurePublic", "AzureChina", "AzureGovernment"] = "AzurePublic"
    managed_identity: ManagedIdentity | None = None
    workload_identity: WorkloadIdentity | None = None
    oauth: AzureApplication | None = None
    sdk: AzureSdk | None = None
    scope: str = ""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.managed_identity, self.workload_identity, self.oauth, self.sdk))) != 1:
            raise ValueError("set one of managed_identity, workload_identity, oauth and sdk")
        return self


class GoogleIam(CloudLogin):
    library, extra = "google.auth", "google"
    credentials_file: FilePath | None = None
