"""`explain`, on files and on a real Prometheus."""

import json
import time

import numpy as np
import pandas as pd
import pytest

from exporter.cli.main import main
from exporter.config.access import PrometheusConfig
from exporter.config.incidents import IncidentsConfig
from exporter.demo.prometheus import series_text
from exporter.explain import from_prometheus, shortlist
from exporter.explain.meanings import LATENCY, TRAFFIC
from exporter.explain.measures import measures_of
from exporter.source.api import Api
from tests.exporter.frames import MONDAY, frame_of
from tests.pages.plots import LINE, SHADE, drawn
from tests.stack import History, Prometheus, wait_for

DAY = 1440
BOUNDS = [0.1, 0.25, 0.5, 1, 2.5, "+Inf"]
SERVICES = ["door", "basket", "prices", "photos"]


def shop(steps, onset, step=60, end=None, seed=0):
    """Raw metrics. The store slows prices, which slows basket and door. A louder job starts with it every day."""
    rng, at = np.random.default_rng(seed), np.arange(steps)
    fault, series = (at >= onset) & (at < (end or steps)), []
    for name in SERVICES:
        slow = fault * {"prices": 0.6, "basket": 0.5, "door": 0.4}.get(name, 0)
        requests = rng.poisson(50 * step, steps)
        series.append(("requests_total", {"service": name, "code": "200"}, requests.cumsum()))
        for bound in BOUNDS:
            share = 1 - np.exp(-float(bound) / (0.08 + slow))
            series.append(("duration_seconds_bucket", {"service": name, "le": str(bound)}, (requests * share).cumsum()))
        series.append(("cpu_seconds_total", {"service": name}, rng.normal(0.3 * step, 0.02 * step, steps).cumsum()))
    series.append(("store_locks", {"service": "store"}, rng.poisson(20 + 150 * fault)))
    nightly = (at - onset + 5 * (at // DAY % 2)) % DAY < 40
    if steps > DAY and step == 60:
        series.append(("disk_io_bytes", {"service": "backup"}, rng.normal(1, 0.01, steps) * (1 + 900 * nightly)))
    for client, server in ("door", "basket"), ("door", "photos"), ("basket", "prices"), ("prices", "store"):
        series.append(("traces_service_graph_request_total", {"client": client, "server": server}, at * step * 9))
    return MONDAY + step * at, series


def written(folder, times, series):
    columns = {series_text(name, labels): values for name, labels, values in series}
    pd.DataFrame({"timestamp": times} | columns).to_csv(folder / "metrics.csv", index=False)
    return folder / "metrics.csv"


@pytest.fixture
def ask(capsys):
    def ask(*arguments):
        assert main(["explain", *map(str, arguments), "--format=json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return ask


@pytest.mark.parametrize(
    ("step", "before", "late", "after", "lasts"),
    [
        (60, 200, 1, 10, None),
        (60, 200, 35, 45, None),
        (60, 200, 12, 22, 6),
        (60, 4, 1, 4, None),
        (300, 100, 1, 3, None),
        (1, 60, 60, 300, None),
        (1, 900, 60, 600, None),
    ],
)
def test_the_origin_and_its_onset_are_found_however_late_the_notice(tmp_path, ask, step, before, late, after, lasts):
    times, series = shop(before + after + 1, before, step, lasts and before + lasts)
    file = written(tmp_path, times, series)
    first, *others = ask(file, "--at", times[before + late], "--until", times[-1], "--by", "service")["suspects"]
    assert first["name"] == "store" and first["series"] == ['store_locks{service="store"}']
    assert abs(first["onset"] - times[before]) <= (30 if step == 1 else 0)
    assert 'p95(duration_seconds_bucket{service="prices"})' in [name for each in others for name in each["series"]]


def test_nothing_after_until_is_looked_at(tmp_path, ask):
    times, series = shop(300, 200)
    found = ask(written(tmp_path, times, series), "--at", times[190], "--until", times[199])["suspects"]
    assert all(each["score"] < 0.1 for each in found)


def test_what_also_happened_on_earlier_days_is_discounted(tmp_path, ask):
    times, series = shop(3 * DAY + 300, 3 * DAY + 200)
    assert ask(written(tmp_path, times, series), "--at", times[-95])["suspects"][0]["name"] == "store"
    today = written(tmp_path, times[-300:], [(name, labels, values[-300:]) for name, labels, values in series])
    assert ask(today, "--at", times[-95])["suspects"][0]["name"] == "backup"


def test_prometheus_gives_what_a_file_does_in_queries_of_any_size(tmp_path, ask, monkeypatch):
    times, series = shop(2 * DAY + 300, 2 * DAY + 200)
    history = [History(name, labels, times, values) for name, labels, values in series]
    history += [History("anomaly_score", {"service": "ours"}, times[-200:], 1 + 99 * (np.arange(200) >= 100))]
    history += [History("wide", {"id": str(number)}, times[-200:], number) for number in range(40)]
    from_file = ask(written(tmp_path, times, series), "--at", times[-95])["suspects"]
    with Prometheus(tmp_path, history=history) as prometheus:
        flags = "--at", times[-95], "--prometheus.url", prometheus.url
        whole = ask(*flags)
        assert whole["suspects"][:3] == from_file[:3] and whole["skipped"] == []
        monkeypatch.setattr(from_prometheus, "_SERIES_A_QUERY", 3)
        monkeypatch.setattr(from_prometheus, "_MOST_OF_A_METRIC", 30)
        monkeypatch.setattr(shortlist, "_MOST_KEPT", 6)
        pieces = ask(*flags)
        assert [each["name"] for each in pieces["suspects"][:2]] == [each["name"] for each in from_file[:2]]
        assert pieces["series"] == whole["series"] - 40
        assert pieces["skipped"] == ["wide: it has 40 series; narrow them with --match"]
        narrowed = ask(*flags, "--match", 'duration_seconds_bucket{service=~"door|photos"}')
        assert (narrowed["series"], narrowed["suspects"][0]["name"]) == (2, "door")


def test_a_native_histogram_gives_a_latency_and_a_rate(tmp_path):
    name, matchers = "prometheus_http_request_duration_seconds", 'handler="/metrics",__name__=~".*duration.*"'
    with Prometheus(tmp_path, version=3, flags=["--enable-feature=native-histograms"]) as prometheus:
        prometheus.scrape("app", prometheus.address)
        wait_for(lambda: prometheus.query(f'histogram_count({name}{{handler="/metrics"}}) > 5'))
        api, now = Api(PrometheusConfig(url=prometheus.url)), int(time.time())
        source = from_prometheus.PrometheusSource(api, IncidentsConfig(), matchers, (now, now), 1, lambda *_: None)
        found = {part.rows[0].metric: (part.rows[0].meaning, part.values[0, -1]) for part in source.measures()}
    (latency, seconds), (traffic, rate) = found[f"{name}:p95"], found[f"{name}:requests"]
    assert (latency, traffic) == (LATENCY, TRAFFIC) and 0 < seconds < 5 and 0 < rate < 2


def test_counters_become_rates_and_histograms_quantiles_or_means():
    def measured(*series):
        frame = frame_of([({"__name__": name} | labels, values) for name, labels, values in series])
        return {
            row.how: line[1:].tolist()
            for part in measures_of(frame, 60)
            for row, line in zip(part.rows, part.values, strict=True)
        }

    assert measured(("a_total", {}, [0, 60, 180, 240, 300, 360, 30])) == {"rate": [1, 2, 1, 1, 1, 0.5]}
    assert measured(("a_count", {}, [5, 3, 6, 2])) == {"": [3, 6, 2]}
    assert measured(("a_sum", {}, [0, 6, 18]), ("a_count", {}, [0, 3, 6]))["mean"] == [2, 4]
    buckets = [
        ("a_bucket", {"le": le}, [0, first, first + second])
        for le, first, second in [("1", 90, 0), ("3", 100, 50), ("+Inf", 100, 100)]
    ]
    assert measured(*buckets) == {"p95": [2, 3]}
    assert measured(("availability", {}, [100, 100, 98])) == {"shortfall": [0, 2]}


def test_a_pod_that_ends_is_no_suspect_and_a_new_counter_of_errors_is(tmp_path, ask):
    at = np.arange(80.0)
    ended = np.where(at < 69, 30 * at.clip(max=64), np.nan)
    series = [
        ("cpu_seconds_total", {"pod": "old-0"}, ended),
        ("requests_total", {"pod": "new-0", "code": "200"}, 600 * at),
    ]
    series.append(("requests_total", {"pod": "new-0", "code": "503"}, np.where(at >= 64, 50 * (at - 63), np.nan)))
    found = ask(written(tmp_path, MONDAY + 60 * at.astype(int), series), "--at", MONDAY + 60 * 66)["suspects"]
    assert [each["name"] for each in found] == ["new"]


def test_the_table_and_the_report_keep_labels_as_text(tmp_path, capsys):
    at = np.arange(80)
    frame = pd.DataFrame({"timestamp": MONDAY + 60 * at, 'queue{service="<b>\x1b[2Jx"}': 5 + 90 * (at >= 60)})
    frame.to_csv(tmp_path / "m.csv", index=False)
    flags = "--at=02:05", "--timezone=Europe/Berlin", f"--output={tmp_path / 'out'}"
    assert main(["explain", str(tmp_path / "m.csv"), *flags]) == 0
    name, *_, evidence = capsys.readouterr().out.splitlines()[1].replace("  ", "|").split("|")
    page = (tmp_path / "out/report.html").read_text()
    assert (name, evidence.strip()) == ("<b> [2Jx", "queue 19 times usual")
    assert "<b>\x1b" not in page and "&lt;b&gt;" in page and "data-plot" in page and "01:00" in page


def test_the_report_draws_each_suspects_series(tmp_path, ask, browser):
    times, series = shop(300, 200)
    found = ask(written(tmp_path, times, series), "--at", times[205], "--output", tmp_path / "out")["suspects"]
    browser.goto((tmp_path / "out/report.html").as_uri())
    assert browser.locator("h3").all_inner_texts()[:2] == [f"1. {found[0]['name']}", f"2. {found[1]['name']}"]
    line, marks = (drawn(browser, part).bounding_box() for part in (LINE, SHADE))
    assert (marks["x"] - line["x"]) / line["width"] == pytest.approx(55 / 70, abs=0.03)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--at=soon"], "--at: 'soon' is neither"),
        (["--at=2030-01-01T00:00:00Z"], "--at: 2030-01-01 00:00 is outside"),
        ([f"--at={MONDAY}", f"--until={MONDAY}"], "too few samples before --at"),
        (["--at=10m", "--until=20m"], "is before --at"),
        (["--at=10m", "--by=team"], "no series has the label 'team'"),
        (["--at=10m", "--step=0s"], "--step: must be between"),
        (["--at=10m", "--timezone=Mars"], "--timezone: 'Mars' is not a time zone"),
        (["--at=10m", "--match=up"], "--match is for reading Prometheus"),
    ],
)
def test_bad_input_is_named(tmp_path, capsys, flags, message):
    assert main(["explain", str(written(tmp_path, *shop(100, 80))), *flags]) == 2
    assert message in capsys.readouterr().err
