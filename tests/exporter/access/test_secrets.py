"""No spelling of a secret reaches any output."""

import html
import json
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.config.access import PrometheusConfig
from exporter.config.load import load_yaml
from exporter.config.source import load_config
from exporter.config.web import WebConfig
from exporter.errors import InputError
from exporter.transport import Transport
from exporter.transport.redaction import Secrets
from tests.exporter.access.scripted import Scripted
from tests.stack import Exporter, run_cli, wait_for

SPELLINGS = [
    str,
    quote,
    quote_plus,
    html.escape,
    lambda text: quote(quote(text, safe=""), safe="").lower(),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
    lambda text: json.dumps(json.dumps(html.escape(text)))[3:-3],
    lambda text: repr(text.encode())[2:-1],
    lambda text: text.encode().decode("latin-1"),
]


@settings(max_examples=300)
@given(
    st.text("abcZ019/+ =&%\"'\\<é€😀", min_size=1, max_size=80).map(str.strip).filter(bool), st.sampled_from(SPELLINGS)
)
def test_every_spelling_is_hidden(secret, spell):
    secrets = Secrets()
    secrets.remember(secret)
    assert secrets.redact(f"no\t{spell(secret)}\tthen").replace("<secret>", "").strip("\\") == "no\t\tthen"


def test_a_short_secret_is_hidden_as_a_word_only():
    secrets = Secrets()
    secrets.remember("1")
    assert secrets.redact("HTTP 401 for ?k=1&j%3D1") == "HTTP 401 for ?k=<secret>&j%3D<secret>"


@pytest.mark.parametrize("header", [{"Authorization": {"values": ["Bearer qzj1"]}}, {"X": {"secrets": ["Key qzj1"]}}])
def test_a_token_is_hidden_without_its_scheme(header):
    transport = Transport(PrometheusConfig(http_headers=header))
    assert transport.redact("qzj1 is unknown") == "<secret> is unknown"


@pytest.mark.parametrize("query", ["key=qzj/+x", "key=qzj", "a=1&key=qzj%2F%2Bx%20y", "qzjtoken"])
def test_a_server_that_quotes_the_path(tmp_path, query):
    def script(call):
        paths = call.path, unquote(call.path), unquote_plus(call.path), quote(call.path), html.escape(call.path)
        call.reply(500, f"cannot serve {' '.join(paths)}".encode())

    config = {"signals": [{"name": "a", "query": "a"}]}
    (tmp_path / "c.yml").write_text(yaml.safe_dump(config))
    with Scripted(script) as server:
        url = f"{server.url}/?{query}"
        flags = "--prometheus.url", url, "--config.file", tmp_path / "c.yml"
        runs = [run_cli("check", *flags)]
        runs += [run_cli("backtest", *flags, "--output", tmp_path / "out")] if "+" in query else []
        outputs = [run.stdout + run.stderr for run in runs]
        with Exporter(tmp_path, url, config | {"remote_write": {"url": url}}) as exporter:
            wait_for(lambda: exporter.log.count("cannot serve") > 1)
            outputs += [exporter.log, exporter.get("/").text]
    assert all("cannot serve" in output and "qzj" not in output for output in outputs)


@pytest.mark.parametrize(
    "text",
    [
        "prometheus: {basic_auth: {username: u, password:qzj}}",
        "prometheus: {basic_auth: {username: u, password: a,qzj}}",
        "prometheus: {basic_auth: {password=qzj}}",
        "prometheus: {basic_auth: {password qzj}}",
        "prometheus: {basic_auth: {password:qzj, password:qzj}}",
        "prometheus: {http_headers: {Authorization:Bearer qzj}}",
        "prometheus: {http_headers: {X-Key: {secrets: a,qzj}}}",
        "prometheus:\n  timeout: 30s\n    password:qzj",
        "remote_write: {url:http://u:qzj@host}",
        "remote_write: {url: 'http://h', oauth2: {client_id: a, client_secret:qzj, token_url: 'http://h'}}",
        "{password:qzj}",
        "basic_auth_users: {admin:qzj}",
    ],
)
def test_a_typo_in_a_file_prints_no_secret(tmp_path, text):
    (path := tmp_path / "c.yml").write_text(text)
    with pytest.raises(InputError, match=r"c\.yml:\d") as caught:
        load_yaml(path, WebConfig) if "users" in text else load_config(path)
    assert "qzj" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["basic_auth_users:", "tls_server_config: {}", "tls_server_config:\nhttp_server_config:"]
)
def test_an_empty_section_of_the_web_file_is_unset(tmp_path, text):
    (tmp_path / "web.yml").write_text(text)
    assert load_yaml(tmp_path / "web.yml", WebConfig) == WebConfig()
