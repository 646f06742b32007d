from contextlib import suppress

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from exporter.config.preset import PRESETS
from exporter.config.signals import SignalConfig
from exporter.config.source import load_config
from exporter.errors import InputError

SIGNAL = "signals:\n  - name: a\n    query: up\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "c.yml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "c.yml")

    return load


def test_defaults(load):
    config = load(SIGNAL)
    signal = config.signals["a"]
    assert (config.prometheus.query_offset, config.prometheus.timeout) == (30, 30)
    assert (signal.step, signal.history, signal.keep_firing_for, signal.max_series) == (60, 14 * 86400, 600, 10_000)
    assert list(config.signals) == ["a"]


def test_every_option_reaches_the_settings(load):
    options = """\
    step: 1m30s
    sensitivity: 2
    direction: above
    min_deviation: {absolute: 1e3, relative: 0.1}
    range: [0, null]
    for: 1h30m
    keep_firing_for: 0
    adapt_after: 2d
    threshold: rolling
    holidays: [2027-05-03]
    exclude: [{start: 2027-01-09T22:00:00Z, end: 2027-01-10T02:00:00+02:00}]
"""
    signal = load(SIGNAL + options).signals["a"]
    found = signal.settings
    assert (found.step, found.sensitivity, found.direction, found.min_absolute) == (90, 2, "above", 1000)
    assert (found.lowest, found.highest, found.open_after, found.close_after) == (0, float("inf"), 5400, 0)
    assert (found.adapt_after, found.threshold.method, found.threshold.sigmas) == (172_800, "rolling", 5)
    assert signal.excluded_periods == [(1_799_532_000, 1_799_539_200)]


def test_text_stays_text(load):
    signal = load(SIGNAL + "    labels: {country: no, code: 010, version: 1.10}\n    inherit_by: [on]\n").signals["a"]
    assert (signal.labels, signal.inherit_by) == ({"country": "no", "code": "010", "version": "1.10"}, ("on",))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SIGNAL, "utf-8-sig"),
        (SIGNAL, "utf-16"),
        (SIGNAL.replace("\n", "\r\n"), "utf-8"),
        (f"---\n{SIGNAL}groups:", "utf-8"),
    ],
)
def test_files_as_editors_save_them(load, text, encoding):
    assert load(text, encoding) == load(SIGNAL)


def test_without_signals_every_preset_is_watched(load):
    presets = {name.partition("_")[0] for name in load("# nothing\n").signals}
    assert presets == {name.partition("_")[0] for name in PRESETS} > {"node", "kubernetes", "http", "prometheus"}


def test_a_preset_takes_a_selector_and_options(load):
    config = load("presets: [{name: node, selector: 'job=\"db\"', sensitivity: 2, labels: {team: x}}]")
    assert all('job="db"' in signal.query and signal.sensitivity == 2 for signal in config.signals.values())
    assert {part.labels["team"] for part in [*config.signals.values(), *config.groups.values()]} == {"x"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SIGNAL + "    stp: 2m", "c.yml:4: signals[0]: unknown key 'stp'; the nearest valid key is 'step'"),
        ("signal: []", "c.yml:1: unknown key 'signal'; the nearest valid key is 'signals'"),
        ("prometheus:\n  URL: x", "c.yml:2: prometheus: unknown key 'URL'; the nearest valid key is 'url'"),
        (SIGNAL + "    min_deviation:\n      absolut: 1", "c.yml:5: signals[0].min_deviation: unknown key 'absolut'"),
        (SIGNAL + "    detectors: [{type: cnn, windw: 5}]", "the nearest valid key is 'window'"),
        (SIGNAL + "    detectors: [prophet]", "c.yml:4: signals[0].detectors[0]"),
        (SIGNAL + "    step: 60", "c.yml:4: signals[0].step: '60' is not a duration"),
        (SIGNAL + "    step: 2d", "must be between 1s and 1d"),
        (SIGNAL + "    step: 1500ms", "not a whole number of seconds"),
        (SIGNAL + "    sensitivity: 0", "must be greater than 0"),
        (SIGNAL + "    sensitivity: nan", "must be a finite number"),
        (SIGNAL + "    range: [5, 1]", "the lower limit must be below"),
        (SIGNAL + "    timezone: Berlin", "'Berlin' is not a time zone"),
        (SIGNAL + "    holidays: [2027-02-30]", "c.yml:4: signals[0].holidays[0]"),
        (SIGNAL + "    holidays: [20270503]", "c.yml:4: signals[0].holidays[0]"),
        (SIGNAL + "    exclude: [{start: 2027-01-02, end: 2027-01-01}]", "must end after it starts"),
        (SIGNAL + "    exclude: [{start: 20270101, end: 20270102}]", "c.yml:4: signals[0].exclude[0].start"),
        (SIGNAL + "    forecast: [1h, 60m]", "names a horizon twice"),
        (SIGNAL + "    limit: 10Gi", "c.yml:4: signals[0].limit: '10Gi' is not a plain number"),
        (SIGNAL + "    limit: 0,9", "'0,9' is not a plain number"),
        (SIGNAL + "    limit: inf", "must be a finite number"),
        (SIGNAL + "    limit: [1]", "must be a number or a query"),
        (SIGNAL + "    detectors: []", "c.yml:2: signals[0]: needs at least one detector, or a limit"),
        (SIGNAL + "    detectors: []\n    limit: 1\ngroups: [{name: g, signals: [a]}]", "has no detector"),
        (SIGNAL + "    inherit_by: namespace", "must be a list"),
        (SIGNAL + "    labels: {signal: x}", "sets the label 'signal' itself"),
        (SIGNAL + "    labels: {a-b: x}", "'a-b' is not a label name"),
        (SIGNAL + "    query: down", "c.yml:4: the key 'query' appears twice"),
        (SIGNAL + "  - {name: a, query: b}", "c.yml:4: signals[1]: a second signal is named 'a'"),
        (SIGNAL + "  - name: b", "c.yml:4: signals[1]: the key 'query' is required"),
        (SIGNAL + "  - {name: b, query: max(anomaly_score)}", "the exporter's own output"),
        (SIGNAL + '  - name: b\n    query: {job="node"}', "quote text that starts with {"),
        (SIGNAL + "groups: [{name: g, signals: [b]}]", "c.yml:4: groups[0]: no signal is named 'b'"),
        (SIGNAL + "  - {name: b, query: b, step: 5m}\ngroups: [{name: g, signals: [a, b]}]", "must share one step"),
        ("presets: [nodes]", "must be auto, or one of blackbox, envoy"),
        ("presets: []", "nothing to watch"),
        ("signals:\n\t- name: a", "c.yml:2: not valid YAML"),
        ("- a", "must be a mapping"),
        ("a: &a [*a]", "with aliases expanded"),
        ("a: " + "[" * 5000, "nested too deeply"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=lambda text: text[-40:],
)  # fmt: skip
def test_errors_name_the_cause(load, text, message):
    with pytest.raises(InputError) as error:
        load(text)
    assert message in str(error.value)


VALUES = st.recursive(
    st.none()
    | st.floats()
    | st.integers()
    | st.text(max_size=8)
    | st.sampled_from(["5m", "auto", "0001-01-01", "cnn"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "start", "end", "x"]), inner),
    max_leaves=4,
)
KEYS = st.sampled_from([field.alias or name for name, field in SignalConfig.model_fields.items()])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.text("-:[]{}&*!|>'\"\n a1", max_size=12))
def test_any_file_is_loaded_or_refused_with_a_message(load, options, tail):
    for text in (yaml.safe_dump({"signals": [{"name": "a", "query": "up", **options}]}), SIGNAL + tail):
        with suppress(InputError):
            assert all(signal.settings.step >= 1 for signal in load(text).signals.values())
