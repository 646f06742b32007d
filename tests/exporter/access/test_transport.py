import base64
import gzip
import json
import logging
import socket
import threading
import time
import tracemalloc
from contextlib import closing, suppress
from email.utils import formatdate
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from exporter.config.access import Endpoint
from exporter.transport import Transport, TransportError
from tests.exporter.access.keys import Authority, hashed
from tests.exporter.access.scripted import Scripted
from tests.stack import Prometheus, free_port, wait_for

OK = b"HTTP/1.1 200 OK\r\n"
GZIP = OK + b"Content-Encoding: gzip\r\n\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
PASSWORD = 'hun"ter/2&é'


def connect(url, **keys):
    return closing(Transport(Endpoint(url=url, **keys)))


def post(transport, path="/api/v1/query"):
    with transport.request("POST", path, data={"query": "7"}) as reply:
        return reply.status, b"".join(reply.chunks())


def fetch(url, **keys):
    with connect(url, **keys) as transport:
        return post(transport)


def failure(url, **keys):
    with pytest.raises(TransportError) as caught:
        fetch(url, **keys)
    return str(caught.value)


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def redirect(location, status=302):
    return lambda call: call.reply(status, headers={"Location": location}) if call.path != "/moved" else call.reply()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A Prometheus behind mutual TLS, a password and a path prefix, and the keys that reach it."""
    folder = tmp_path_factory.mktemp("guarded")
    authority = Authority(folder)
    web = {"tls_server_config": authority.mutual_tls(), "basic_auth_users": {"me": hashed(PASSWORD)}}
    with Prometheus(folder, web_config=web, flags=["--web.route-prefix=/prefix"]) as prometheus:
        yield {
            "url": f"{prometheus.url}/prefix/",
            "tls_config": {"ca_file": authority.file, **authority.issue("client")},
            "basic_auth": {"username": "me", "password": PASSWORD},
        }


class TestRealPrometheus:
    def test_query(self, guarded):
        status, body = fetch(**guarded)
        assert (status, json.loads(body)["data"]["result"][1]) == (200, "7")

    def test_password_in_the_url(self, guarded):
        url = guarded["url"].replace("//", f"//me:{quote(PASSWORD, safe='')}@")
        assert fetch(url, tls_config=guarded["tls_config"])[0] == 200

    def test_password_file_rotates(self, guarded, tmp_path):
        file = tmp_path / "password"
        file.write_text("old")
        with connect(**guarded | {"basic_auth": {"username": "me", "password_file": file}}) as transport:
            assert post(transport)[0] == 401
            file.write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig")
            assert post(transport)[0] == 200

    def test_certificates_rotate(self, guarded, tmp_path):
        stranger = Authority(tmp_path)
        files = {"ca_file": stranger.file, **stranger.issue("client")}
        with connect(**guarded | {"tls_config": files}) as transport:
            for key, message in [("ca_file", "not trusted"), ("cert_file", "cert_file"), ("key_file", "not a match")]:
                with pytest.raises(TransportError, match=message):
                    post(transport)
                Path(files[key]).write_bytes(Path(guarded["tls_config"][key]).read_bytes())
            assert post(transport)[0] == 200

    def test_a_missing_client_certificate_always_reads_the_same(self, guarded):
        keys = guarded | {"tls_config": {"ca_file": guarded["tls_config"]["ca_file"]}}
        (message,) = {failure(**keys) for _ in range(30)}
        assert "cert_file" in message

    @pytest.mark.filterwarnings("ignore:Unverified HTTPS")
    def test_names_are_checked_unless_told_not_to(self, guarded):
        tls = guarded["tls_config"] | {"server_name": "other.invalid"}
        assert "mismatch" in failure(**guarded | {"tls_config": tls})
        assert fetch(**guarded | {"tls_config": tls | {"insecure_skip_verify": True}})[0] == 200

    def test_through_a_tunnel(self, guarded):
        def pipe(source, target):
            with suppress(OSError):
                while data := source.recv(65536):
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

        def tunnel(call):
            with socket.create_connection(("127.0.0.1", int(call.path.split(":")[1]))) as server:
                call.raw(OK + b"\r\n")
                threading.Thread(target=pipe, args=(call.connection, server), daemon=True).start()
                pipe(server, call.connection)

        with Scripted(tunnel) as proxy:
            assert fetch(**guarded, proxy_url=proxy.url.replace("//", "//proxy:p%C3%A9%E2%82%AC@"))[0] == 200
        assert proxy.calls[0].headers["Proxy-Authorization"] == basic("proxy:pé€")
        assert "Authorization" not in proxy.calls[0].headers


class TestRequests:
    def test_what_is_sent(self, tmp_path):
        (file := tmp_path / "token").write_text("first\n")
        keys = {
            "authorization": {"credentials_file": file},
            "http_headers": {"X-Scope-OrgID": {"values": ["a"], "secrets": ["b"], "files": [file]}},
        }
        with Scripted() as server, connect(f"{server.url}/p?tenant=1", **keys) as transport:
            with transport.request("GET", "/x", params={"m[]": "a&b"}) as reply:
                assert list(reply.chunks()) == []
            file.write_text("other\n")
            post(transport, "")
        first, second = server.calls
        assert (first.path, second.path, second.body) == ("/p/x?tenant=1&m%5B%5D=a%26b", "/p?tenant=1", b"query=7")
        assert [call.headers["Authorization"] for call in server.calls] == ["Bearer first", "Bearer other"]
        assert first.headers["X-Scope-OrgID"] == "a, b, first"
        assert first.headers["Accept-Encoding"] == "identity"
        assert first.port == second.port

    @pytest.mark.parametrize(
        ("content", "message"),
        [(None, "No such file"), (b"\n", "is empty"), (b"\xff", "not UTF-8"), (b"hunter2\nX: y", "line break")],
    )
    def test_a_bad_token_file(self, tmp_path, content, message):
        if content:
            (tmp_path / "token").write_bytes(content)
        with Scripted() as server:
            cause = failure(server.url, authorization={"credentials_file": tmp_path / "token"})
        assert message in cause and "hunter2" not in cause and not server.calls

    def test_the_environment_is_ignored_unless_asked_for(self, tmp_path, monkeypatch):
        (tmp_path / "netrc").write_text("default login me password hunter2")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        with Scripted() as server, Scripted() as proxy:
            monkeypatch.setenv("http_proxy", proxy.url)
            monkeypatch.setenv("no_proxy", "")
            lookup = socket.getaddrinfo
            monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: lookup("127.0.0.1", *rest))
            url = f"http://prometheus.invalid:{server.server_port}"
            fetch(url)
            fetch(server.url, proxy_from_environment=True)
            assert not proxy.calls and "Authorization" not in server.calls[0].headers
            fetch(url, proxy_from_environment=True)
        assert proxy.calls[0].path == f"{url}/api/v1/query"
        assert proxy.calls[0].headers["Accept-Encoding"] == "gzip"

    @pytest.mark.parametrize(
        ("entry", "direct"),
        [("*", 1), ("a, 127.0.0.0/8", 1), ("127.0.0.1:{}", 1), ("127.0.0.1:1", 0), ("10.0.0.0/8", 0), ("7.0.0.1", 0)],
    )
    def test_no_proxy(self, entry, direct):
        with Scripted() as server, Scripted() as proxy:
            fetch(server.url, proxy_url=proxy.url, no_proxy=entry.format(server.server_port))
        assert (len(server.calls), len(proxy.calls)) == (direct, 1 - direct)

    def test_an_https_proxy_must_be_trusted(self, tmp_path, monkeypatch):
        authority = Authority(tmp_path)
        with Scripted(context=authority.server_context("127.0.0.1")) as proxy:
            assert "not trusted" in failure("http://prometheus.invalid", proxy_url=proxy.url)
            monkeypatch.setenv("SSL_CERT_FILE", authority.file)
            assert fetch("http://prometheus.invalid", proxy_url=proxy.url)[0] == 200

    def test_a_connection_that_the_server_drops_on_reuse_is_replaced(self):
        with Scripted() as server, connect(server.url) as transport:
            server.script = lambda call: call.raw(b"") if len(server.calls) == 2 else call.reply()
            assert [post(transport)[0] for _ in range(2)] == [200, 200]
        assert len(server.calls) == 3

    def test_an_unread_body_does_not_become_the_next_reply(self):
        with Scripted(lambda call: call.reply(body=call.path.encode() * 9999)) as server, connect(server.url) as client:
            with client.request("GET", "/a") as reply:
                reply.excerpt()
            assert post(client, "/b") == (200, b"/b" * 9999)

    @pytest.mark.parametrize(
        ("header", "seconds"), [("7", 7), ("-1", 0), ("9" * 400, 600), ("soon", None), ("nan", None), (100, 100)]
    )
    def test_retry_after(self, header, seconds):
        text = header if isinstance(header, str) else formatdate(time.time() + header, usegmt=True)
        with (
            Scripted(lambda call: call.reply(429, headers={"retry-after": text})) as server,
            connect(server.url) as transport,
            transport.request("GET", "") as reply,
        ):
            assert reply.retry_after == (seconds and pytest.approx(seconds, rel=0.2))


class TestRedirects:
    @pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
    def test_the_same_server_gets_the_same_request(self, status):
        with Scripted(redirect("/moved", status)) as server:
            assert fetch(server.url, authorization={"credentials": "t"})[0] == 200
        last = server.calls[1]
        assert (last.method, last.path, last.body) == ("POST", "/moved", b"query=7")
        assert last.headers["Authorization"] == "Bearer t"

    @pytest.mark.parametrize("elsewhere", ["port", "host", "plain"])
    def test_secrets_stay_behind_for_good(self, tmp_path, elsewhere):
        authority = Authority(tmp_path)
        context = authority.server_context("127.0.0.1", "localhost")
        with Scripted(context=context) as first, Scripted(context=None if elsewhere == "plain" else context) as other:
            url = first.url.replace("127.0.0.1", "localhost") if elsewhere == "host" else other.url
            hops = iter([f"{url}/away", f"{first.url}/back", None])
            first.script = other.script = lambda call: redirect(hop)(call) if (hop := next(hops)) else call.reply()
            fetch(
                first.url.replace("//", "//me:hunter2@") + "?key=hunter2",
                http_headers={"X-Tenant": {"values": ["hunter2"]}},
                tls_config={"ca_file": authority.file, **authority.issue("client")},
            )
        own, *later = first.calls + other.calls
        assert own.certificate and own.headers["Authorization"] and own.headers["X-Tenant"]
        assert len(later) == 2
        for call in later:
            assert not (call.certificate or call.headers["Authorization"] or "hunter2" in f"{call.headers}{call.path}")

    def test_can_be_turned_off(self):
        with Scripted(redirect("/moved")) as server:
            assert fetch(server.url, follow_redirects=False)[0] == 302


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(lambda call: call.repeat(b"", b"", 0.02), id="silent"),
        pytest.param(lambda call: call.repeat(OK + b"X: ", b"x", 0.02), id="dripped headers"),
        pytest.param(lambda call: call.repeat(OK + b"\r\n", b"x", 0.02), id="dripped body"),
        pytest.param(lambda call: call.repeat(CHUNKED, b"1\r\nx\r\n" * 999), id="endless body"),
        pytest.param(lambda call: call.repeat(GZIP, gzip.compress(b"") * 999), id="endless empty gzip"),
        pytest.param(lambda call: call.repeat(b"", b"HTTP/1.1 100 Continue\r\n\r\n", 0.02), id="dripped continue"),
        pytest.param(lambda call: (time.sleep(0.1), redirect("/api")(call)), id="slow redirects"),
    ],
)
@pytest.mark.parametrize("tls", [False, True])
def test_the_timeout_covers_the_whole_request(tmp_path, script, tls):
    authority = Authority(tmp_path)
    with (
        Scripted(context=authority.server_context("127.0.0.1") if tls else None) as server,
        connect(server.url, timeout="500ms", tls_config={"ca_file": authority.file}) as transport,
    ):
        with suppress(TransportError):
            post(transport)  # so that the next request reuses a connection
        server.script = script
        with pytest.raises(TransportError, match=r"^no complete reply within the timeout of 0\.5s$"):
            post(transport)


def test_the_timeout_covers_the_handshake_and_the_name_lookup(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        assert "timeout" in failure(url, timeout="200ms")
        answered = threading.Event()
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_: answered.wait() and [])
        assert "timeout" in failure(url, timeout="200ms")
        answered.set()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "the server closed the connection before the reply was complete"),
        (b"SSH-2.0 hunter2\r\n", "the reply is not valid HTTP"),
        (OK + b"X: y\r\n" * 200, "the reply is not valid HTTP"),
        pytest.param(b"HTTP/1.1 100 Continue\r\n\r\n" * 200, "the reply is not valid HTTP", id="flood of continue"),
        (OK + b"Content-Length: 9\r\n\r\nabc", "the reply was cut off"),
        (CHUNKED + b"3\r\nabc\r\n", "the reply was cut off"),
        (CHUNKED + b"9\r\nabc", "the reply was cut off"),
        (GZIP + gzip.compress(b"abc", mtime=0)[:-4], "the reply was cut off"),
        (GZIP + b"plain text, not gzip", "the reply is not valid gzip"),
        (GZIP + gzip.compress(b"", mtime=0)[:10] + b"\xff" * 99, "the reply is not valid gzip"),
        (OK + b"Content-Encoding: br\r\n\r\n", "the reply has a Content-Encoding other than gzip"),
        (b"HTTP/1.1 302 X\r\nLocation: /\r\nConnection: close\r\n\r\n", "more than 10 redirects"),
        (b"HTTP/1.1 302 X\r\nLocation: mailto:me\r\n\r\n", "the server redirects to an unusable URL"),
        (b"HTTP/1.1 302 X\r\nLocation: http://[\r\n\r\n", "the server redirects to an unusable URL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_reply_has_a_plain_cause(reply, cause):
    with Scripted(lambda call: call.raw(reply)) as server:
        assert failure(server.url) == cause


def test_a_failed_connection_has_a_plain_cause(tmp_path, monkeypatch):
    nobody = f"http://127.0.0.1:{free_port()}"
    assert failure(nobody) == "connection refused"
    assert failure(nobody, proxy_url=nobody) == "proxy: connection refused"
    with Scripted(lambda call: call.reply(407)) as server:
        secure = server.url.replace("http", "https")
        assert failure(secure, proxy_url=server.url) == "proxy: the tunnel was refused with HTTP 407"
        assert "No such file" in failure(secure, tls_config={"ca_file": tmp_path / "none"})
    with Prometheus(tmp_path) as plain:
        assert failure(f"https://{plain.address}") == "the server does not speak TLS; try http://"

    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert failure(nobody) == "the host name does not resolve"


@pytest.mark.parametrize(
    ("start", "piece"),
    [(GZIP, gzip.compress(bytes(50 << 20), 1)), (CHUNKED + b"7fffffff\r\n", bytes(1 << 20))],
    ids=["gzip bomb", "huge chunk"],
)
def test_a_huge_body_takes_little_memory(start, piece):
    with Scripted(lambda call: call.repeat(start, piece)) as server, connect(server.url) as transport:
        tracemalloc.start()
        with transport.request("GET", "") as reply:
            sizes = [len(chunk) for chunk in islice(reply.chunks(), 100)]
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert sizes == [1 << 20] * 100
    assert peak < 8 << 20


def test_failures_leave_no_socket_or_thread_behind():
    def resources():
        return psutil.Process().num_fds(), threading.active_count()

    descriptors, threads = resources()
    with Scripted(lambda call: call.raw(CHUNKED)) as server:
        for _ in range(50):
            failure(server.url)
    wait_for(lambda: resources()[0] <= descriptors and resources()[1] <= threads, 20)


class TestSecrets:
    def test_an_echoed_secret_is_removed_in_every_spelling(self, caplog):
        def echo(call):
            spellings = [PASSWORD, quote(PASSWORD, safe=""), json.dumps(PASSWORD), 'hun\\"ter/2\\u0026é']
            body = f"{call.headers}{call.path} {' '.join(spellings)}"
            call.raw(b"HTTP/1.1 401 X\r\nbroken header\r\n\r\n" + body.encode())

        caplog.set_level(logging.DEBUG)
        keys = {"basic_auth": {"username": "me", "password": PASSWORD}, "http_headers": {"K": {"secrets": ["hunter3"]}}}
        with (
            Scripted(echo) as proxy,
            connect(f"{proxy.url}?key=hunter4444", proxy_url=proxy.url.replace("//", "//hunter5@"), **keys) as client,
            client.request("GET", "") as reply,
        ):
            text = reply.excerpt()
        assert "hun" not in text + caplog.text
        assert "\nAuthorization: Basic <secret>" in text and "Proxy-Authorization: Basic <secret>" in text

    def test_an_excerpt_does_not_end_in_half_a_secret(self):
        with (
            Scripted(lambda call: call.repeat(OK + b"\r\n" + b"." * 4090, b"hunter2")) as server,
            connect(server.url, authorization={"credentials": "hunter2"}) as transport,
            transport.request("GET", "") as reply,
        ):
            assert reply.excerpt() == "." * 4090
