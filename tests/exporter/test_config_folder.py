"""A folder of config files, and presets beside one's own signals."""

import pytest

from exporter.config.preset import PRESETS
from exporter.config.source import ConfigSource, load_config
from exporter.errors import InputError
from tests.exporter.live import scored, wave
from tests.stack import Exporter, Prometheus, run_cli, wait_for


def signals(*names, query="load"):
    entries = (f"{{name: {name}, query: '{query}', step: 1s, history: 5m}}" for name in names)
    return f"signals: [{', '.join(entries)}]\n"


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.yml").unlink() if text is None else (folder / f"{name}.yml").write_text(text)
    return folder


def test_files_add_up_and_may_refer_to_each_other(tmp_path):
    write(
        tmp_path,
        main="prometheus: {query_offset: 1m}",
        a=signals("a") + "groups: [{name: g, signals: [a, b]}]\npresets: [{name: node, prefix: a_}]",
        b=signals("b") + "overrides: [{signal: a_node_cpu, sensitivity: 2}]\npresets: [node]",
    )
    for name in ".a.yml", "a.yml~", "README.md":
        (tmp_path / name).write_text("[")
    config = load_config(tmp_path)
    assert config.prometheus.query_offset == 60 and config.groups["a_node_peers"].signals == ("a_node_cpu",)
    assert [config.signals[name].sensitivity for name in ("a", "b", "node_cpu", "a_node_cpu")] == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "must hold 1 to"),
        ({"a": signals("x"), "b": signals("x")}, r"b.yml:1: signals\[0\]: a second signal .* the first is in .*a.yml"),
        ({"a": "prometheus: {}", "b": "\nprometheus: {}"}, "b.yml:2: prometheus: only one file"),
        ({"a": "presets: [node]", "b": "presets: [node]"}, "set prefix"),
        ({"a": signals("x"), "b": "["}, "b.yml:1: not valid YAML"),
    ],
)
def test_a_start_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        ConfigSource(write(tmp_path, **files), None).read()


@pytest.mark.parametrize(
    "bad",
    [
        "[",
        "signals: [{name: z}]",
        signals("m"),
        "prometheus: {}",
        signals("a") + "overrides: [{signal: no, off: true}]",
    ],
)
def test_a_bad_file_keeps_its_old_content_and_stops_no_other(tmp_path, bad):
    source = ConfigSource(write(tmp_path, a=signals("a"), m=signals("m") + "prometheus: {}", x=signals("x")), None)
    source.read()
    # The change of b needs that of y.
    write(tmp_path, a=bad, b="groups: [{name: g, signals: [y]}]", x=None, y=signals("y"))
    config = source.read()
    assert (set(config.signals), set(config.groups)) == ({"a", "m", "y"}, {"g"}) and "a.yml" in config.problems
    write(tmp_path, a=signals("mended"))
    assert (set((config := source.read()).signals), config.problems) == ({"mended", "m", "y"}, "")


def test_auto_keeps_every_preset_and_gives_way_to_ones_own(tmp_path):
    config = load_config(write(tmp_path, a=signals("mine", "node_load") + "presets: auto"))
    assert config.signals.keys() == {*load_config(None).signals, "mine"} and not config.unused_presets
    assert config.signals["node_load"].query == "load" and list(config.groups) == ["node_peers"]
    config = load_config(write(tmp_path, a="presets: [{name: auto, lean: true}, {name: http, sensitivity: 2}]"))
    assert {name for name, signal in config.signals.items() if not signal.lean} == {
        *("http_requests", "http_errors", "http_latency")
    }
    assert config.required == {"http_requests"}
    assert load_config(write(tmp_path, a=signals("mine"))).unused_presets == tuple(PRESETS)


def test_serve_follows_a_folder_and_check_gives_advice(tmp_path):
    folder = write(tmp_path / "teams", a=signals("a"), b=signals("b"), main="prometheus: {query_offset: 0s}")
    history = [wave(name, {"job": "j"}) for name in ("load", "probe_success")]
    with (
        Prometheus(tmp_path, history=history) as prometheus,
        Exporter(tmp_path, prometheus.url, flags=["--config.file", folder]) as exporter,
    ):
        scored(exporter, 2)
        write(folder, a="signals: [", b=signals("b", "c"))
        assert {sample.labels["signal"] for sample in scored(exporter, 3)} == {"a", "b", "c"}
        wait_for(lambda: exporter.value("anomaly_exporter_config_last_reload_successful") == 0)
        assert "a.yml:1" in exporter.get("/").text

        write(folder, a=signals("raw", query="sum(requests_total)"), b=signals("rated", query="rate(a_total[5m])"))
        wait_for(lambda: exporter.value("anomaly_exporter_config_last_reload_successful") == 1)
        result = run_cli("check", "--config.file", folder, "--prometheus.url", prometheus.url)
    assert "have data, and are off: blackbox." in result.stdout
    assert "'raw' seems to read a raw counter" in result.stderr and "rated" not in result.stderr
