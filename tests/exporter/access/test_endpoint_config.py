import pytest
import yaml

from exporter.config.access import RemoteWriteConfig
from exporter.config.load import load_yaml
from exporter.errors import InputError

URL = "http://localhost:9090"


def load(tmp_path, **keys):
    path = tmp_path / "endpoint.yml"
    path.write_text(yaml.safe_dump({"url": URL, **keys}))
    return load_yaml(path, RemoteWriteConfig)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": "me:hunter2@localhost:9090"}, "must start with http://"),
        ({"url": "http://me:hunter2@"}, "needs a host"),
        ({"url": "http://me:hunter2"}, "needs a host"),
        ({"url": "http://me:hunter2@a..b"}, "needs a host"),
        ({"url": "http://me:hunter2@[::1"}, "needs a host"),
        ({"url": "http://me:hunter2@localhost:70000"}, "port from 1 to 65535"),
        ({"url": "http://me:12/hunter2@localhost"}, "/ is %2F"),
        ({"url": "http://me:12#hunter2@localhost"}, "# is %23"),
        ({"url": "http://me:hunter2 x@localhost"}, "cannot hold spaces"),
        ({"proxy_url": "socks5://me:hunter2@localhost"}, "must start with http://"),
        ({"proxy_url": URL, "proxy_from_environment": True}, "not both"),
        ({"no_proxy": "localhost"}, "needs proxy_url"),
        ({"url": "http://me:hunter2@localhost", "basic_auth": {"username": "me"}}, "basic_auth or a user in the URL"),
        ({"basic_auth": {"username": "me"}, "authorization": {"credentials": "hunter2"}}, "not both"),
        ({"basic_auth": {"password": "hunter2", "password_file": "f"}}, "password or password_file, not both"),
        ({"basic_auth": {"password": ["hunter2"]}}, "basic_auth.password"),
        ({"authorization": {"type": "Bearer hunter2", "credentials": "x"}}, "one word"),
        ({"authorization": {"type": "Bearer"}}, "set credentials or credentials_file"),
        ({"tls_config": {"cert_file": "c"}}, "both cert_file and key_file"),
        ({"tls_config": {"max_version": "TLS11"}}, "at least TLS12"),
        ({"http_headers": {"Content-Encoding": {"values": ["br"]}}}, "sets Content-Encoding itself"),
        ({"http_headers": {"X Y": {"secrets": ["hunter2"]}}}, "one word"),
        ({"labels": {"__name__": "x"}}, "not a label name"),
    ],
)
def test_a_mistake_is_named_without_the_secret(tmp_path, keys, message):
    with pytest.raises(InputError, match=message) as caught:
        load(tmp_path, **keys)
    assert "hunter2" not in str(caught.value)


def test_no_printed_form_shows_a_secret(tmp_path):
    config = load(
        tmp_path,
        url=" https://me:hunter2@[::1]:9090/prefix?token=hunter2\n",
        proxy_url="http://me:hunter2@localhost:3128",
        http_headers={"X-Key": {"secrets": ["hunter2"]}},
    )
    assert config.display_url == "https://[::1]:9090/prefix"
    assert "hunter2" not in f"{config} {config!r}"


def test_files_are_beside_the_configuration(tmp_path):
    assert load(tmp_path, authorization={"credentials_file": "t"}).authorization.credentials_file == tmp_path / "t"
