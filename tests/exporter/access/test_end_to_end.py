"""Access and remote write, through the real command."""

import base64
import json

import yaml

from tests.exporter.access.keys import Authority, hashed
from tests.exporter.access.scripted import Scripted
from tests.stack import Exporter, Prometheus, run_cli, wait_for

SIGNAL = {"name": "clock", "query": "vector(time() % 7)", "step": "1s", "history": "10m"}


def test_tls_and_passwords_both_ways(tmp_path):
    authority = Authority(tmp_path)
    web = {"tls_server_config": authority.mutual_tls(), "basic_auth_users": {"me": hashed("right")}}
    access = {
        "tls_config": {"ca_file": authority.file, **authority.issue("client")},
        "basic_auth": {"username": "me", "password": "right"},
    }
    (web_file := tmp_path / "web.yml").write_text(yaml.safe_dump(web))
    config = {"prometheus": access, "signals": [SIGNAL]}
    with (
        Prometheus(tmp_path, version=3, web_config=web, flags=["--web.route-prefix=/p"]) as prometheus,
        Exporter(tmp_path, f"{prometheus.url}/p", config, flags=["--web.config.file", web_file]) as exporter,
    ):
        prometheus.url += "/p"
        prometheus.session.auth = ("me", "right")
        prometheus.session.verify = authority.file
        prometheus.session.cert = tuple(authority.issue("test").values())
        prometheus.scrape("right", exporter.address, scheme="https", **access)
        prometheus.scrape("no password", exporter.address, scheme="https", tls_config=access["tls_config"])
        wait_for(lambda: prometheus.query('anomaly_score{signal="clock"}'))
        wait_for(lambda: any("401" in target["lastError"] for target in prometheus.api("targets")["activeTargets"]))
        assert "level=error" not in exporter.log


def test_remote_write_arrives_and_ends_with_the_exporter(tmp_path):
    with Prometheus(tmp_path, flags=["--web.enable-remote-write-receiver"]) as prometheus:
        config = {"signals": [SIGNAL], "remote_write": {"url": f"{prometheus.url}/api/v1/write"}}
        with Exporter(tmp_path, prometheus.url, config) as exporter:
            ((labels, _),) = wait_for(lambda: prometheus.query("anomaly_score"))
            assert labels == {"__name__": "anomaly_score", "signal": "clock", "detector": "auto"}
            assert prometheus.query('anomaly_exporter_build_info{job="anomaly-exporter"}')
            config["remote_write"]["labels"] = {"cluster": "eu"}
            exporter.write_config(config)
            wait_for(lambda: [labels.get("cluster") for labels, _ in prometheus.query("anomaly_score")] == ["eu"])
            assert exporter.value("anomaly_exporter_remote_write_dropped_samples_total", reason="rejected") == 0
        assert not prometheus.query('{__name__=~"anomaly_.*"}')


def test_secrets_appear_nowhere(tmp_path):
    """One signal is scored. For another, and for remote write, a gateway fails and quotes all that it was sent."""

    def gateway(call):
        heard = f"gateway heard {call.path} {' '.join(call.headers.values())} {passwords(call)}"
        if call.body.startswith(b"query=") and b"vector" in call.body:
            form = {"Content-Type": call.headers["Content-Type"]}
            reply = prometheus.session.post(f"{prometheus.url}/api/v1/query_range", call.body, headers=form)
            call.reply(reply.status_code, reply.content)
        elif b"partial" in call.body.partition(b"&")[0]:
            empty = {"resultType": "matrix", "result": []}
            call.reply(200, json.dumps({"status": "success", "data": empty, "warnings": [heard]}).encode())
        else:
            call.reply(400, json.dumps({"status": "error", "errorType": "bad_data", "error": heard}).encode())

    def passwords(call):
        logins = [value.split()[1] for value in call.headers.values() if value.startswith("Basic ")]
        encoded.update(logins)
        return [base64.b64decode(login).decode() for login in logins]

    encoded = set()
    (token := tmp_path / "token").write_text("hunter-token")
    with Prometheus(tmp_path) as prometheus, Scripted(gateway) as server:
        url = server.url.replace("//", "//me:hunter-password@") + "/?key=hunter-query"
        shared = {
            "proxy_url": server.url.replace("//", "//me:hunter-proxy@"),
            "http_headers": {"X-Key": {"secrets": ["hunter-header"]}},
        }
        config = {
            "prometheus": shared,
            "remote_write": {"url": server.url, "authorization": {"credentials_file": str(token)}, **shared},
            "signals": [SIGNAL, *({"name": name, "query": name, "step": "1s"} for name in ("refused", "partial"))],
        }
        flags = ["--log.level=debug", "--web.enable-lifecycle", "--storage.path", tmp_path / "state"]
        with Exporter(tmp_path, url, config, flags=flags) as exporter:
            wait_for(lambda: exporter.metrics("anomaly_score"))
            wait_for(lambda: "remote write to" in exporter.log and exporter.get("/").text.count("gateway heard") >= 2)
            source = ["--config.file", exporter.config_file, "--prometheus.url", url]
            runs = [
                run_cli("check", *source),
                run_cli("check", "--offline", "--prometheus.url", url.replace("http://", "")),
                run_cli("check", "--prometheus.uri", url),
                run_cli("backtest", *source, "--signal=refused", "--output", tmp_path / "out"),
                run_cli("backtest", *source, "--signal=clock", "--start=10m", "--output", tmp_path / "out"),
            ]
            assert [bool(run.returncode) for run in runs] == [True, True, True, True, False]
            texts = [run.stdout + run.stderr for run in runs]
            for mistake in (
                "password: [hunter-list]",
                "password: 'hunter-quote",
                "password: *hunter",
                "password: !hunter",
            ):
                exporter.config_file.write_text(f"prometheus:\n  basic_auth:\n    {mistake}\n")
                reply = exporter.session.post(f"{exporter.url}/-/reload")
                assert reply.status_code == 500
                texts += [reply.text, exporter.get("/").text, exporter.get("/metrics").text]
    written = [*(tmp_path / "state").glob("*.state"), *(tmp_path / "out").iterdir()]
    assert {".state", ".html"} <= {path.suffix for path in written}
    texts += [exporter.log, *(path.read_text("latin-1") for path in written)]
    assert "<secret>" in exporter.log and len(encoded) == 2
    lines = [line for text in texts for line in text.splitlines()]
    assert not [line[:300] for line in lines if any(secret in line for secret in ("hunter", *encoded))]
