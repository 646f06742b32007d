import gzip
import re
import subprocess
import zlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from exporter.engine.results import Column, Sheet
from exporter.names import TARGET_LABELS
from exporter.output.deflated import gzip_stream
from exporter.output.exposition import Exposition
from exporter.series import Roster, key_of
from tests.stack import program

AWKWARD = ['say "hi"', "back\\slash\\", "two\nlines", "100% %s %b", "日本語 עברית 🙂", "a,b} 1.0", "\\n", "0.0"]


def sheet_of(label_sets, values=None, name="s", **labels):
    roster = Roster.of(labels and key_of(labels) for labels in label_sets)
    values = np.arange(len(roster), dtype=float) if values is None else np.array(values, float)
    columns = [Column("anomaly_score", values, {"detector": "auto"}), Column("anomaly_value", values)]
    return Sheet(name, roster, {"signal": name, **labels}, columns)


def text_of(exposition, utf8=False):
    return b"".join(piece.text() for piece in exposition.pieces(utf8)).decode()


def values_of(*sheets, utf8=False):
    """The anomaly_value samples after publishing each sheet in turn, without empty labels."""
    exposition = Exposition()
    for sheet in sheets:
        exposition.publish("s", [sheet])
    return [
        ({name: value for name, value in sample.labels.items() if value}, sample.value)
        for family in text_string_to_metric_families(text_of(exposition, utf8))
        for sample in family.samples
        if sample.name == "anomaly_value"
    ]


def test_exact_text():
    exposition = Exposition()
    exposition.publish("s", [sheet_of([{"job": "api", "__name__": "up"}], [0.25])])
    labels = 'container="",endpoint="",instance="",job="api",namespace="",pod="",service="",signal="s"'
    assert [line for line in text_of(exposition).splitlines() if not line.startswith("# HELP")] == [
        "# TYPE anomaly_score gauge",
        f'anomaly_score{{detector="auto",{labels}}} 0.25',
        "# TYPE anomaly_value gauge",
        f"anomaly_value{{{labels}}} 0.25",
    ]


def test_promtool_accepts_awkward_labels_from_several_sources():
    exposition = Exposition()
    for name in AWKWARD[:3]:
        label_sets = [{"text": text, "le": "1", "quantile": "2", "service.name": text} for text in AWKWARD]
        exposition.publish(name, [sheet_of(label_sets, name=name)])
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=text_of(exposition).encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert text_of(exposition).count("\nanomaly_score{") == 3 * len(AWKWARD)


@given(st.text(min_size=1) | st.sampled_from(AWKWARD), st.floats(allow_nan=False, allow_infinity=False))
def test_any_label_value_and_number_survive_the_parser(text, number):
    ((labels, value),) = values_of(sheet_of([{"text": text}], [number]))
    if set(text) & set('"`\\\n\r\u2028\u2029') or "$__" in text:
        assert re.fullmatch(r"text=[\w =.:/-]+ #[0-9a-f]{12}", labels.pop("anomaly_key"))
    assert (labels, value) == ({"text": text, "signal": "s"}, number)


NAMES = st.sampled_from(
    ["a.b", "a_b", "a-b", "signal", "source_signal", "__name__", "source_metric", "1x", "team", "é"]
)
LABEL_SETS = st.lists(st.dictionaries(NAMES, st.sampled_from("xy"), min_size=1), unique_by=key_of, max_size=8)


@given(LABEL_SETS, LABEL_SETS, st.booleans())
def test_distinct_series_stay_distinct_whatever_came_before(earlier, label_sets, utf8):
    samples = values_of(sheet_of(earlier, team="ours"), sheet_of(label_sets, team="ours"), utf8=utf8)
    assert len({key_of(labels) for labels, _ in samples}) == len(label_sets)
    assert all((labels["signal"], labels["team"]) == ("s", "ours") for labels, _ in samples)


def test_clashing_labels_are_renamed():
    ((labels, _),) = values_of(sheet_of([{"signal": "a", "kind": "b", "team": "c"}], team="ours"))
    assert labels == {"signal": "s", "team": "ours", "source_signal": "a", "source_kind": "b", "source_team": "c"}


def test_the_metric_name_is_kept_only_when_there_are_several():
    one, two = {"__name__": "load1", "job": "x"}, {"__name__": "load5", "job": "x"}
    assert [labels.get("source_metric") for labels, _ in values_of(sheet_of([one]))] == [None]
    both = values_of(sheet_of([one]), sheet_of([one, two]))
    assert [labels["source_metric"] for labels, _ in both] == ["load1", "load5"]


def test_quoted_names_are_sent_only_to_those_who_ask():
    sheet = sheet_of([{"service.name": "a"}])
    assert values_of(sheet) == [({"service_name": "a", "signal": "s"}, 0)]
    assert values_of(sheet, utf8=True) == [
        ({"service.name": "a", "signal": "s", "anomaly_key": "service.name=a #ed80a7cc7c89"}, 0)
    ]


def test_a_reused_row_shows_its_new_series():
    before, after = sheet_of([{"n": "a"}, {"n": "b"}]), sheet_of([None, {"n": "c"}], [np.nan, 7])
    assert values_of(before, after) == [({"n": "c", "signal": "s"}, 7)]


def test_absent_target_labels_are_exposed_empty():
    exposition = Exposition()
    exposition.publish("s", [sheet_of([{"a": "b"}])])
    assert all(f'{name}=""' in text_of(exposition) for name in TARGET_LABELS)


def test_pieces_join_into_a_single_gzip_member():
    exposition = Exposition()
    exposition.publish("s", [sheet_of([{"n": str(n)} for n in range(10_000)])])
    stream = b"".join(gzip_stream(exposition.pieces(False)))
    assert zlib.decompress(stream, wbits=31) == gzip.decompress(stream) == text_of(exposition).encode()
    assert text_of(exposition).count("\n") == 20_004
