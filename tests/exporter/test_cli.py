import pytest
import yaml

from exporter import __version__
from tests.exporter.live import config, signal, wave
from tests.stack import Prometheus, free_port, run_cli


def config_file(folder, content):
    (folder / "config.yml").write_text(yaml.safe_dump(content))
    return f"--config.file={folder / 'config.yml'}"


@pytest.mark.parametrize("command", [[], ["serve"], ["check"], ["backtest"], ["demo"]])
def test_help_shows_examples(command):
    result = run_cli(*command, "--help")
    assert result.returncode == 0
    assert f"anomaly-exporter {' '.join(command)}" in result.stdout.partition("examples:")[2]


def test_too_many_signals_are_refused(tmp_path):
    (tmp_path / "c.yml").write_text("signals:\n" + "".join(f"- {{name: s{n}, query: x}}\n" for n in range(5001)))
    result = run_cli("check", "--offline", "--config.file", tmp_path / "c.yml")
    assert result.returncode == 2 and "5,001 signals, and the limit is 5,000" in result.stderr


def test_version():
    assert run_cli("--version").stdout == f"anomaly-exporter {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required: COMMAND"),
        (["check", "--config.file=/nowhere.yml"], "/nowhere.yml: No such file"),
        (["check", "--offline", "--prometheus.url=ftp://127.0.0.1"], "--prometheus.url"),
        (["serve", "--shard=3/3"], "--shard: '3/3' is not I/N"),
        (["serve", "--storage.save-interval=5"], "'5' is not a duration"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(arguments, message):
    result = run_cli(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_offline_check_finds_a_broken_query(tmp_path):
    assert run_cli("check", "--offline", config_file(tmp_path, config())).returncode == 0
    result = run_cli("check", "--offline", config_file(tmp_path, config(signal(query="rate(x[5m]"))))
    assert result.returncode == 2
    assert "the signal 'load' is not valid PromQL" in result.stderr


def test_check_fails_with_status_1_when_prometheus_is_down():
    result = run_cli("check", f"--prometheus.url=http://127.0.0.1:{free_port()}")
    assert result.returncode == 1
    assert "cannot query http://127.0.0.1" in result.stderr


def test_check_counts_series_and_reports_each_problem(tmp_path):
    with Prometheus(tmp_path, history=[wave("load", {"host": host}) for host in "abc"]) as prometheus:

        def check(*signals):
            return run_cli("check", config_file(tmp_path, config(*signals)), "--prometheus.url", prometheus.url)

        result = check(signal(), signal("few", max_series=2, export=["score"]))
        assert result.returncode == 0
        assert "will read 5 series and export about 17, in about" in result.stdout
        assert "1 series beyond max_series" in result.stdout
        assert "does not scrape the exporter" in result.stderr

        result = check(signal(), signal("broken", "sum("))
        assert result.returncode == 2
        assert "parse error" in result.stdout
