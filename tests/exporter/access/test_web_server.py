import gc
import http.client
import logging
import re
import secrets
import socket
import ssl
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import bcrypt
import pytest
import requests
import yaml

from exporter.errors import InputError, RunError
from exporter.web import connections
from exporter.web.messages import Response
from exporter.web.server import WebServer
from tests.exporter.access.keys import Authority, hashed

LARGE = bytes(range(256)) * (1 << 16)
GET = b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"
ME = ("me", "pässword")


def handle(request):
    if request.path == "/fault":
        raise KeyError("private")
    bodies = {
        "/large": [b"", LARGE, b"end"],
        "/lazy": iter([b"a", b"", b"b"]),
        "/torn": (LARGE[: 1 // left * len(LARGE)] for left in (1, 0)),
    }
    echo = f"{request.method} {request.path} {request.headers.get('x-ECHO')}".encode()
    return Response(200, "text/plain", bodies.get(request.path, echo), {"X-Own": "1"})


def write(path, config):
    path.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
    return path


@contextmanager
def serving(web_config=None, handle=handle, address="127.0.0.1:0"):
    server = WebServer(address, web_config, handle)
    server.start()
    try:
        yield server
    finally:
        server.stop()


def ask(server, path="/metrics", method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, server.url + path, **{"timeout": 30, **options})


def dial(server, data=b""):
    client = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), 30)
    client.sendall(data)
    return client


def exchange(server, data):
    with dial(server, data) as client, client.makefile("rb") as reply:
        return reply.read()


@pytest.fixture(autouse=True)
def quiet_event_loop(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.name == "asyncio"]


class TestHttp:
    def test_requests_and_bodies(self):
        with serving() as server:
            reply = ask(server, "/a%20b?query=up", "POST", data=b"ignored", headers={"X-Echo": "é".encode()})
            assert (reply.text, reply.headers["X-Own"]) == ("POST /a b é".encode().decode("latin-1"), "1")
            assert ask(server, "/large").content == LARGE + b"end"
            assert ask(server, "/lazy").content == b"ab"

    def test_head_keep_alive_and_http_1_0(self):
        with serving() as server:
            data = b"HEAD /large HTTP/1.1\r\nHost: a\r\n\r\nHEAD /lazy HTTP/1.1\r\nHost: a\r\n\r\n"
            large, lazy, old, body = exchange(server, data + b"GET /lazy HTTP/1.0\r\n\r\n").split(b"\r\n\r\n")
        assert f"Content-Length: {len(LARGE) + 3}".encode() in large
        assert lazy.startswith(b"HTTP/1.1 200") and old.startswith(b"HTTP/1.0 200") and body == b"ab"

    def test_a_fault_is_logged_and_never_looks_like_success(self, caplog):
        with serving() as server:
            reply = ask(server, "/fault")
            assert (reply.status_code, reply.text) == (500, "Internal Server Error\n")
            with pytest.raises(requests.exceptions.ChunkedEncodingError):
                ask(server, "/torn")
            assert ask(server).ok
        assert "private" in caplog.text and "ZeroDivisionError" in caplog.text

    @pytest.mark.parametrize(
        ("data", "status"),
        [
            (b"\x16\x03\x01\x02\x00", 400),
            (b"GET /\xff HTTP/1.1\r\n\r\n", 400),
            (b"GET / HTTP/1.1\r\nX: ".ljust(64 << 10, b"x"), 431),
            (b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n".ljust(64 << 10), 413),
        ],
        ids=["tls", "not ascii", "long head", "long body"],
    )
    def test_bad_requests(self, data, status):
        with serving() as server:
            assert re.match(rb"HTTP/1\.[01] %d " % status, exchange(server, data))


class TestAddress:
    @pytest.mark.parametrize("address", ["", "10787", "localhost", "::1:80", "127.0.0.1:65536", "http://a:1", "a..b:1"])
    def test_a_bad_one(self, address):
        with pytest.raises(InputError, match="listen"):
            WebServer(address, None, handle)

    def test_a_busy_port_is_free_after_stop(self):
        with serving(address="localhost:0") as server:
            idle = dial(server, GET)
            address = server.url.removeprefix("http://")
            with pytest.raises(RunError, match=f"^cannot listen on {address}: Address already in use$"):
                WebServer(address, None, handle)
        with idle, serving(address=address) as server:
            assert ask(server).ok

    @pytest.mark.parametrize(("address", "host"), [(":7", ""), ("[::1]:7", "::1"), ("0.0.0.0:7", "0.0.0.0")])
    def test_forms(self, monkeypatch, address, host):
        asked = []
        monkeypatch.setattr(socket, "create_server", lambda where, **_: asked.append(where) or socket.socket())
        connections.listen(address).close()
        assert asked == [(host, 7)]


class TestPasswords:
    def test_only_the_right_one_opens_any_path(self, tmp_path):
        long = ("long", "x" * 80)
        users = {"me": hashed(ME[1]).replace("$2b$", "$2y$"), "long": hashed("x" * 72)}
        headers = {"headers": {"X-Frame-Options": "deny"}}
        me = tuple(part.encode() for part in ME)
        with serving(write(tmp_path / "web.yml", {"basic_auth_users": users, "http_server_config": headers})) as server:
            assert ask(server, auth=me).ok and ask(server, auth=long).ok
            for login in (None, ("me", ""), ("me", "\0"), ("nobody", me[1]), ("nobody", long[1]), ("long", me[1])):
                reply = ask(server, "/-/healthy", auth=login)
                assert reply.status_code == 401
                assert (reply.headers["WWW-Authenticate"], reply.headers["X-Frame-Options"]) == ("Basic", "deny")
            for header in ("Basic", "Basic a", "Basic é", "Basic /w==", "Bearer bWU6cMOkc3N3b3Jk"):
                assert ask(server, headers={"Authorization": header}).status_code == 401

    def test_a_scrape_does_not_wait_for_wrong_ones(self, tmp_path, monkeypatch):
        checking, release = threading.Event(), threading.Event()
        with serving(write(tmp_path / "web.yml", {"basic_auth_users": {"me": hashed("right")}})) as server:
            assert ask(server, auth=("me", "right")).ok
            monkeypatch.setattr(bcrypt, "checkpw", lambda *_: checking.set() or not release.wait(60))
            with ExitStack() as clients:
                clients.callback(release.set)
                for _ in range(2 * connections.MAX_CONNECTIONS):
                    guess = GET[:-2] + b"Authorization: Basic bWU6%s\r\n\r\n" % secrets.token_hex(4).encode()
                    clients.enter_context(dial(server, guess))
                assert checking.wait(30)
                assert ask(server, auth=("me", "right")).ok

    def test_changes_apply_at_once_and_a_bad_file_opens_nothing(self, tmp_path, caplog):
        path = write(tmp_path / "web.yml", {"basic_auth_users": {"me": hashed("old")}})
        with serving(path) as server:

            def statuses():
                return [ask(server, auth=login).status_code for login in (None, ("me", "old"), ("me", "new"))]

            assert statuses() == [401, 200, 401]
            write(path, {"basic_auth_users": {"me": hashed("new")}})
            assert statuses() == [401, 401, 200]
            faults = ["", "basic_auth_users: {}", "basic_auth_users:\n  me: hunter2", "basic_auth_user", "{"]
            for text in faults:
                write(path, text)
                assert statuses() == [401, 401, 200]
            path.unlink()
            assert statuses() == [401, 401, 200]
        assert [record.levelno for record in caplog.records] == [logging.ERROR] * (len(faults) + 1)
        assert "hunter2" not in caplog.text


class TestTls:
    def test_certificates_rotate_and_a_bad_pair_keeps_the_old(self, tmp_path):
        old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
        files, renewed = old.issue("127.0.0.1"), new.issue("127.0.0.1")
        with serving(write(tmp_path / "web.yml", {"tls_server_config": files})) as server:
            for key in ("cert_file", "key_file"):
                assert ask(server, "/large", verify=old.file).content == LARGE + b"end"
                Path(files[key]).write_bytes(Path(renewed[key]).read_bytes())
            assert ask(server, verify=new.file).ok
            write(tmp_path / "web.yml", "")
            with suppress(ConnectionResetError):
                assert b"200" not in exchange(server, GET)

    def test_client_certificates(self, tmp_path):
        authority = Authority(tmp_path)
        tls = authority.mutual_tls() | {"client_allowed_sans": ["prometheus"]}
        with serving(write(tmp_path / "web.yml", {"tls_server_config": tls})) as server:
            assert ask(server, verify=authority.file, cert=tuple(authority.issue("prometheus").values())).ok
            for files in ({}, authority.issue("other"), Authority(tmp_path, "stranger").issue("prometheus")):
                with pytest.raises(requests.ConnectionError):
                    ask(server, verify=authority.file, cert=tuple(files.values()) or None)

    def test_an_open_connection_does_not_outlive_its_authority(self, tmp_path):
        authority, clients = Authority(tmp_path), Authority(tmp_path, "clients")
        context = ssl.create_default_context(cafile=authority.file)
        context.load_cert_chain(*clients.issue("prometheus").values())
        tls = authority.mutual_tls() | {"client_ca_file": clients.file}
        with serving(write(tmp_path / "web.yml", {"tls_server_config": tls})) as server:
            client = http.client.HTTPSConnection(server.url.removeprefix("https://"), context=context, timeout=30)
            client.request("GET", "/")
            assert client.getresponse().read()
            Authority(tmp_path, "clients")
            client.request("GET", "/")
            with pytest.raises(ConnectionError):
                client.getresponse()

    @pytest.mark.parametrize(
        ("suite", "name"),
        [
            ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"),
            ("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305"),
        ],
    )
    def test_versions_and_ciphers(self, tmp_path, suite, name):
        authority = Authority(tmp_path)
        tls = authority.issue("127.0.0.1") | {"max_version": "TLS12", "cipher_suites": [suite]}
        context = ssl.create_default_context(cafile=authority.file)
        with (
            serving(write(tmp_path / "web.yml", {"tls_server_config": tls})) as server,
            context.wrap_socket(dial(server), server_hostname="127.0.0.1") as client,
        ):
            assert client.cipher()[:2] == (name, "TLSv1.2")

    @pytest.mark.parametrize(
        ("keys", "message"),
        [
            ({"key_file": "none"}, "No such file"),
            ({"key_file": "ca.pem"}, "not a matching, unencrypted PEM pair"),
            ({"client_ca_file": "ca.pem"}, "would go unchecked"),
            ({"client_auth_type": "RequireAndVerifyClientCert"}, "needs client_ca_file"),
            ({"client_auth_type": "VerifyClientCertIfGiven", "client_ca_file": "web.yml"}, "no PEM certificate"),
            ({"client_auth_type": "RequireAnyClientCert"}, "RequireAndVerifyClientCert"),
            ({"cipher_suites": ["TLS_RSA_WITH_RC4_128_SHA"]}, "no secure TLS 1.2 suite"),
            ({"cert": "inline"}, "nearest valid key is 'cert_file'"),
        ],
    )
    def test_a_mistake_stops_the_start(self, tmp_path, keys, message):
        path = write(tmp_path / "web.yml", {"tls_server_config": Authority(tmp_path).issue("127.0.0.1") | keys})
        with pytest.raises(InputError, match=re.escape(message)):
            WebServer("127.0.0.1:0", path, handle)


class TestCrowds:
    @pytest.mark.parametrize(
        "data",
        [b"", GET[:9], GET, GET.replace(b"metrics", b"large")],
        ids=["idle", "slow", "keep-alive", "not reading"],
    )
    def test_stalled_clients_make_way_and_hold_little_memory(self, data, monkeypatch):
        monkeypatch.setattr(connections, "MAX_CONNECTIONS", 16)
        monkeypatch.setattr("exporter.web.client.REQUEST_SECONDS", 600)
        with serving() as server, ExitStack() as clients:
            tracemalloc.start()
            for _ in range(100):
                clients.enter_context(dial(server, data))
            assert ask(server).ok
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        assert peak < 12 << 20

    def test_silent_tls_clients_make_way(self, tmp_path, monkeypatch):
        monkeypatch.setattr("exporter.web.server.REQUEST_SECONDS", 600)
        authority = Authority(tmp_path)
        path = write(tmp_path / "web.yml", {"tls_server_config": authority.issue("127.0.0.1")})
        with serving(path) as server, ExitStack() as clients:
            first, *_ = [clients.enter_context(dial(server)) for _ in range(2 * connections.MAX_CONNECTIONS)]
            assert ask(server, verify=authority.file).ok
            assert first.recv(1) == b""

    def test_failed_connections_are_freed_without_the_collector(self, tmp_path):
        authority = Authority(tmp_path)
        path = write(tmp_path / "web.yml", {"tls_server_config": authority.issue("127.0.0.1")})
        with serving(path) as server, ExitStack() as undo:
            undo.callback(gc.enable)
            undo.callback(tracemalloc.stop)
            gc.disable()
            tracemalloc.start()
            for _ in range(100):
                dial(server, GET).close()
            assert ask(server, verify=authority.file).ok
            assert tracemalloc.get_traced_memory()[0] < 5 << 20

    def test_more_good_clients_than_connections_are_all_served(self, monkeypatch):
        monkeypatch.setattr(connections, "MAX_CONNECTIONS", 4)
        monkeypatch.setattr(connections, "GRACE_SECONDS", 30)
        with serving() as server, ThreadPoolExecutor(32) as pool:
            assert all(pool.map(lambda _: ask(server).ok, range(200)))

    def test_a_slow_page_does_not_delay_a_scrape(self):
        release = threading.Event()
        with (
            serving(handle=lambda request: (request.path == "/" and release.wait(60), handle(request))[1]) as server,
            ExitStack() as clients,
        ):
            clients.callback(release.set)
            for _ in range(2 * connections.MAX_CONNECTIONS):
                clients.enter_context(dial(server, GET.replace(b"metrics", b"")))
            assert ask(server).ok

    def test_a_dripped_request_is_cut_off(self, monkeypatch):
        monkeypatch.setattr("exporter.web.client.REQUEST_SECONDS", 0.2)
        with serving() as server, dial(server, b"GET /") as client, pytest.raises(ConnectionError):
            for _ in range(1500):
                client.sendall(b"x")
                time.sleep(0.02)
