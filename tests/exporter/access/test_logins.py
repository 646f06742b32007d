"""Logins of managed services, against stand-ins on loopback."""

import base64
import hashlib
import hmac
import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import parse_qsl, quote, urlsplit

import jwt
import pytest
import trustme
from pydantic import ValidationError

from exporter.config.access import PrometheusConfig, RemoteWriteConfig
from exporter.transport import Transport, TransportError
from tests.exporter.access.keys import Authority
from tests.exporter.access.scripted import Scripted
from tests.stack import free_port

SECRET = "s3cr/et+ key"
KEYS = {"region": "eu-west-1", "access_key": "AKIDEXAMPLE", "secret_key": SECRET}
BOTH = pytest.mark.parametrize("kind", [PrometheusConfig, RemoteWriteConfig])


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """Nor may the libraries find this machine's own credentials or proxies."""
    for name in os.environ.keys() - {"AWS_EC2_METADATA_DISABLED", "AZURE_TOKEN_CREDENTIALS"}:
        if name.lower().endswith("_proxy") or name.startswith(("AWS_", "AZURE_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    resolve, asked = socket.getaddrinfo, set()

    def guarded(host, *arguments, **options):
        asked.add(host)
        return resolve(host, *arguments, **options) if host == "127.0.0.1" else []

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert asked <= {"127.0.0.1"}


def send(config):
    with closing(Transport(config)) as transport:
        data = b"samples" if isinstance(config, RemoteWriteConfig) else {"query": 'a{b="c d"}'}
        with transport.request("POST", "/api", params={"match[]": 'a{b="c d+"}'}, data=data) as reply:
            return reply.excerpt()


def form(call):
    return dict(parse_qsl(call.body.decode()))


def granting(seconds=3600):
    def script(call):
        grant = {"access_token": f"token-{len(call.server.calls)}", "token_type": "Bearer", "expires_in": seconds}
        call.reply(200, json.dumps(grant).encode(), {"Content-Type": "application/json"})

    return script


def bearers(server):
    return [call.headers["Authorization"] for call in server.calls]


def assert_signed(call, secret):
    """By AWS's description of Signature Version 4."""
    fields = dict(part.strip(",").split("=") for part in call.headers["Authorization"].split()[1:])
    scope, names, target = fields["Credential"].split("/")[1:], fields["SignedHeaders"], urlsplit(call.path)
    query = "&".join(sorted(f"{quote(name, '')}={quote(text, '')}" for name, text in parse_qsl(target.query)))
    headers = "".join(f"{name}:{call.headers[name]}\n" for name in names.split(";"))
    request = "\n".join([call.method, target.path, query, headers, names, hashlib.sha256(call.body).hexdigest()])
    digest, key = hashlib.sha256(request.encode()).hexdigest(), f"AWS4{secret}".encode()
    for part in *scope, "\n".join(["AWS4-HMAC-SHA256", call.headers["X-Amz-Date"], "/".join(scope), digest]):
        key = hmac.digest(key, part.encode(), "sha256")
    assert (fields["Signature"], scope[1:3], "host" in names) == (key.hex(), ["eu-west-1", "aps"], True)


@BOTH
def test_sigv4_signs_the_path_the_query_and_the_body(kind):
    with Scripted() as server:
        send(kind(url=f"{server.url}/workspaces/ws-1", sigv4=KEYS))
    assert_signed(server.calls[0], SECRET)


def test_sigv4_finds_keys_in_the_environment_and_takes_a_role(monkeypatch):
    keys = {"AccessKeyId": "ASIAROLE", "SecretAccessKey": "of-role", "SessionToken": "visit"}
    role = "".join(f"<{name}>{text}</{name}>" for name, text in keys.items())
    for name in "Credentials", "AssumeRoleResult", "AssumeRoleResponse":
        role = f"<{name}>{role}</{name}>"
    with (
        Scripted(lambda call: call.reply(200, role.encode())) as sts,
        Scripted(lambda call: call.reply(403, str(call.headers).encode())) as server,
    ):
        variables = {"ENDPOINT_URL": sts.url, "ACCESS_KEY_ID": "AKID", "SECRET_ACCESS_KEY": "own"}
        for name, value in (variables | {"REGION": "eu-west-1"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        login = {"role_arn": "arn:aws:iam::123456789012:role/reader", "external_id": "agreed"}
        assert "Token: <secret>" in send(PrometheusConfig(url=server.url, sigv4=login))
    assert (form(sts.calls[0])["RoleArn"], form(sts.calls[0])["ExternalId"]) == tuple(login.values())
    assert server.calls[0].headers["X-Amz-Security-Token"] == "visit"
    assert_signed(server.calls[0], "of-role")


@pytest.mark.parametrize(("login", "cause"), [({}, "no region"), ({"region": "eu-west-1"}, "none were found")])
def test_sigv4_says_what_it_lacks(login, cause):
    with Scripted() as server, pytest.raises(TransportError, match=cause):
        send(PrometheusConfig(url=server.url, sigv4=login))


@BOTH
def test_oauth2_fetches_one_token_for_all_threads(kind):
    with Scripted(granting()) as issuer, Scripted() as server:
        login = {"client_id": "me", "client_secret": SECRET, "token_url": issuer.url, "scopes": ["a", "b"]}
        config = kind(url=server.url, oauth2=login | {"endpoint_params": {"audience": "metrics"}})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(send, [config] * 8))
    (call,) = issuer.calls
    assert form(call) == {"grant_type": "client_credentials", "scope": "a b", "audience": "metrics"}
    assert base64.b64decode(call.headers["Authorization"].split()[1]) == b"me:s3cr%2Fet%2B+key"
    assert bearers(server) == ["Bearer token-1"] * 8


@pytest.mark.parametrize(("seconds", "status"), [(0.02, 200), (3600, 401)])
def test_a_token_is_renewed_when_it_ends_or_is_refused(tmp_path, seconds, status):
    def in_form_only(call):
        right = form(call).get("client_secret") == (tmp_path / "secret").read_text()
        return granting(seconds)(call) if right else call.reply(401)

    with Scripted(in_form_only) as issuer, Scripted(lambda call: call.reply(status)) as server:
        login = {"client_id": "me", "client_secret_file": tmp_path / "secret", "token_url": issuer.url}
        for secret in "first", "rotated":
            (tmp_path / "secret").write_text(secret)
            send(PrometheusConfig(url=server.url, oauth2=login))
            time.sleep(0.02)
    assert bearers(server) == ["Bearer token-2", "Bearer token-4"]


def test_a_token_is_not_sent_on_after_a_redirect():
    with (
        Scripted(granting()) as issuer,
        Scripted() as other,
        Scripted(lambda call: call.reply(307, headers={"Location": other.url})) as server,
    ):
        send(PrometheusConfig(url=server.url, oauth2={"client_id": "me", "token_url": issuer.url}))
    assert (bearers(server), bearers(other)) == (["Bearer token-1"], [None])


def google(folder, issuer):
    key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()
    account = {"type": "service_account", "client_email": "a@example.com", "private_key": key, "project_id": "p"}
    (folder / "google.json").write_text(json.dumps(account | {"token_uri": issuer}))
    return {"credentials_file": folder / "google.json"}


@pytest.mark.parametrize(("kind", "scope"), [(PrometheusConfig, "read"), (RemoteWriteConfig, "write")])
@pytest.mark.parametrize("named", [True, False])
def test_google(tmp_path, monkeypatch, kind, scope, named):
    with Scripted(granting()) as issuer, Scripted() as server:
        login = google(tmp_path, issuer.url)
        if not named:
            monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(login.pop("credentials_file")))
        send(kind(url=server.url, google_iam=login))
    claims = jwt.decode(form(issuer.calls[0])["assertion"], options={"verify_signature": False})
    assert claims["scope"] == f"https://www.googleapis.com/auth/monitoring.{scope}"
    assert bearers(server) == ["Bearer token-1"]


@pytest.fixture
def entra(tmp_path, monkeypatch):
    def script(call):
        if "openid-configuration" not in call.path:
            return server.grant(call)
        ends = {"token_endpoint": "token", "authorization_endpoint": "authorize", "issuer": "v2.0"}
        return call.reply(200, json.dumps({key: f"{server.url}/tenant/{end}" for key, end in ends.items()}).encode())

    authority = Authority(tmp_path)
    with Scripted(script, authority.server_context("127.0.0.1")) as server:
        server.grant = granting()
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", server.url)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority.file)
        yield server


@pytest.mark.parametrize(
    ("kind", "cloud", "scope"),
    [
        (PrometheusConfig, "AzurePublic", "https://prometheus.monitor.azure.com/.default"),
        (RemoteWriteConfig, "AzureChina", "https://monitor.azure.cn//.default"),
    ],
)
@pytest.mark.parametrize("way", ["oauth", "workload_identity", "sdk"])
def test_azure(tmp_path, monkeypatch, entra, kind, cloud, scope, way):
    (tmp_path / "federated").write_text(SECRET)
    who = {"client_id": "me", "tenant_id": "tenant"}
    ways = {
        "oauth": who | {"client_secret": SECRET},
        "workload_identity": who | {"token_file_path": tmp_path / "federated"},
        "sdk": {"tenant_id": "tenant"},
    }
    for name, value in ways["oauth"].items() if way == "sdk" else ():
        monkeypatch.setenv(f"AZURE_{name.upper()}", value)
    with Scripted() as server:
        send(kind(url=server.url, azuread={"cloud": cloud, way: ways[way]}))
    asked = form(entra.calls[-1])
    assert (asked["scope"], asked.get("client_secret") or asked["client_assertion"]) == (scope, SECRET)
    assert bearers(server) == [f"Bearer token-{len(entra.calls)}"]


def test_azure_managed_identity(monkeypatch):
    grant = json.dumps({"access_token": "own", "expires_on": str(int(time.time()) + 3600), "token_type": "Bearer"})
    with Scripted(lambda call: call.reply(200, grant.encode())) as issuer, Scripted() as server:
        monkeypatch.setenv("IDENTITY_ENDPOINT", issuer.url)  # in place of the metadata address
        monkeypatch.setenv("IDENTITY_HEADER", "x")
        send(PrometheusConfig(url=server.url, azuread={"managed_identity": {"client_id": "me"}}))
    assert "client_id=me" in issuer.calls[0].path and bearers(server) == ["Bearer own"]


@pytest.mark.parametrize("key", ["oauth2", "azuread", "google_iam"])
def test_a_refusal_gives_its_code_and_quotes_nothing(tmp_path, entra, caplog, key):
    def refuse(call):
        body = {"error": "invalid_client", "error_description": f"invalid_client: {SECRET} {call.body}"}
        call.reply(400, json.dumps(body).encode(), {"Content-Type": "application/json"})

    entra.grant, who = refuse, {"client_id": "me", "client_secret": SECRET}
    with Scripted(refuse) as issuer, Scripted() as server, pytest.raises(TransportError) as caught:
        logins = {"oauth2": who | {"token_url": issuer.url}, "azuread": {"oauth": who | {"tenant_id": "tenant"}}}
        send(PrometheusConfig(url=server.url, **{key: logins.get(key) or google(tmp_path, issuer.url)}))
    assert str(caught.value).endswith("invalid_client") and "s3cr" not in str(caught.value) + caplog.text
    assert not server.calls


def test_an_issuer_that_is_down_is_named(tmp_path):
    login = google(tmp_path, f"http://127.0.0.1:{free_port()}")
    with Scripted() as server, pytest.raises(TransportError, match="token from Google: connection refused"):
        send(PrometheusConfig(url=server.url, google_iam=login))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sigv4": {}, "basic_auth": {"username": "a"}}, "set basic_auth or sigv4, not both"),
        ({"sigv4": {"access_key": "a"}}, "set both"),
        ({"azuread": {}}, "set one of"),
    ],
)
def test_conflicts(keys, message):
    with pytest.raises(ValidationError, match=message):
        PrometheusConfig(**keys)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setattr("exporter.config.clouds.find_spec", lambda name: None)
    with pytest.raises(ValidationError, match=r"pip install '\.\[aws\]'"):
        PrometheusConfig(sigv4={})
