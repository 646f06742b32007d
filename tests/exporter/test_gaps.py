"""Gaps in scraping and late samples, on a real Prometheus. They are its faults, and not the series'."""

import time
from functools import cache

import numpy as np
import pytest

from detectors.gaps import Response
from exporter.config.access import PrometheusConfig
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.demo.target import ScrapeTarget
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.engine.pipeline import SignalPipeline
from exporter.source.api import Api
from exporter.source.inputs import reading_of
from exporter.source.reader import SignalReader
from tests.exporter.frames import MONDAY
from tests.exporter.live import config, observe, scored, signal
from tests.stack import Exporter, History, Prometheus, Target, wait_for

pytestmark = pytest.mark.xdist_group("gaps")

TARGETS, STEPS, FAULT = 6, 520, 400  # minutes
MINUTES = np.arange(-40, 4 * STEPS) / 4 + 0.1  # of the scrapes
# By job: which targets are out, for how many minutes, and what `up` says meanwhile. None is no `up` at all.
GAPS = {
    f"{name}-{minutes}": (targets, minutes, up)
    for minutes in (3, 8, 30)
    for name, targets, up in [
        ("restart", TARGETS, np.nan),
        ("pushed", TARGETS, None),
        ("failing", 2, 0),
        ("unscraped", 1, np.nan),
    ]
} | {"restart-90": (TARGETS, 90, np.nan)}
QUERIES = {
    "each": "rate(requests_total{%s}[5m])",
    "sum": "sum by (job) (increase(requests_total{%s}[5m]))",
    "renamed": 'sum by (app) (label_replace(rate(requests_total{%s}[5m]), "app", "$1", "job", "(.+)"))',
    "rest": "100 - avg by (job) (rate(requests_total{%s}[5m]))",
    "ratio": "rate(errors_total[5m]) / rate(requests_total{%s}[5m])",
    "gauges": "sum by (job) (connections{%s})",
}


def job(name, out=0, minutes=0, up=1, traffic=1, errors=1):
    rng, during = np.random.default_rng(list(name.encode())), (MINUTES > FAULT) & (FAULT + minutes > MINUTES)
    for target in range(TARGETS):
        labels, scraped = {"job": name, "instance": f"{name}:{target}"}, ~(during & (target < out))
        requests = rng.poisson(1500 * np.where(during, traffic, 1))
        series = {
            "requests_total": requests.cumsum(),
            "errors_total": rng.binomial(requests, 0.02 * np.where(during, errors, 1)).cumsum(),
            "connections": rng.normal(100, 1, len(MINUTES)),
        }
        series = {metric: np.where(scraped, values, np.nan) for metric, values in series.items()}
        for metric, values in (series | ({} if up is None else {"up": np.where(scraped, 1, up)})).items():
            yield History(metric, labels, (MONDAY + 60 * MINUTES).round()[~np.isnan(values)], values[~np.isnan(values)])


@pytest.fixture(scope="module", params=[2, 3])
def replay(request, tmp_path_factory):
    jobs = [
        *(job(name, *gap) for name, gap in GAPS.items()),
        job("halved", minutes=30, traffic=0.5),
        job("halved-pushed", minutes=30, traffic=0.5, up=None),
        job("crash", out=2, minutes=30, up=0, errors=10),
        job("ended", out=3, minutes=200, up=1),
        job("dead", out=3, minutes=200, up=0),
    ]
    history = [series for each in jobs for series in each]
    with Prometheus(tmp_path_factory.mktemp("gaps"), version=request.param, history=history) as prometheus:
        api = Api(PrometheusConfig(url=prometheus.url))

        @cache
        def scores(query, job, missing="report", block=STEPS, group=False):
            """By series and step, or of their `group`. From the fault on, `block` steps are read at a time."""
            options = SignalConfig(name="test", query=query % f'job=~"{job}"', missing=missing)
            reader, pipeline, blocks = SignalReader(api, options), SignalPipeline(options), []
            peers = GroupPipeline(GroupConfig(name="peers", signals=("test",)), {"test": options})
            for last in (*range(FAULT - 1, STEPS - 1, block), STEPS - 1):
                answer = reader.read(max(pipeline.position + 60, MONDAY), MONDAY + 60 * last, pipeline.known)
                answer = reader.explain(answer, pipeline.questions(answer.frame))
                assert answer.remark(0) == ""
                for outcome in pipeline.advance(answer.frame):
                    blocks.append((peers.advance({"test": outcome}) if group else outcome.scores["auto"]).score)
            return np.hstack(blocks)[int(missing == "zero") :]

        yield scores


@pytest.mark.parametrize("missing", ["report", "zero"])
@pytest.mark.parametrize("query", QUERIES)
def test_a_gap_is_no_anomaly(replay, query, missing):
    scores = {name: replay(QUERIES[query], name, missing) for name in GAPS}
    assert [name for name, found in scores.items() if (found[:, FAULT:] > 1).any()] == []
    assert [name for name, found in scores.items() if np.isnan(found[:, [FAULT - 1, -1]]).any()] == []


@pytest.mark.parametrize(("job", "alerts"), [("restart-30", False), ("failing-8", False), ("failing-30", True)])
def test_a_group_misses_a_member_only_for_the_steps_that_it_is_absent(replay, job, alerts):
    (scores,) = replay(QUERIES["each"], job, group=True)
    assert scores[FAULT - 1] <= 1 and (scores[FAULT:] > 1).any() == alerts


def test_its_steps_are_not_judged_and_the_other_targets_are(replay):
    unjudged = np.isnan(replay(QUERIES["each"], "failing-8")[:, FAULT - 5 :])
    assert [list(np.flatnonzero(row) - 5) for row in unjudged] == [list(range(1, 13))] * 2 + [[]] * (TARGETS - 2)


@pytest.mark.parametrize("missing", ["report", "zero"])
@pytest.mark.parametrize(("query", "job"), [("each", "restart-8"), ("sum", "failing-30"), ("ratio", "pushed-3")])
def test_a_step_at_a_time_gives_the_same(replay, query, job, missing):
    np.testing.assert_allclose(replay(QUERIES[query], job, missing, 1), replay(QUERIES[query], job, missing), 1e-6)


@pytest.mark.parametrize("job", ["halved", "halved-pushed"])
@pytest.mark.parametrize("query", ["each", "sum"])
def test_a_real_halving_of_all_traffic_is_caught(replay, query, job):
    assert (replay(QUERIES[query], job)[:, FAULT + 2 : FAULT + 30] > 1).all()


@pytest.mark.parametrize("query", ["sum(rate(errors_total{%s}[5m]))", "sum(rate(errors_total{%s}[5m])) / 600"])
def test_errors_are_caught_while_targets_crash(replay, query):
    ratio = 'sum(rate(errors_total{%s}[5m])) / sum(rate(requests_total{job="crash"}[5m]))'
    assert all((replay(each, "crash")[:, FAULT + 2 : FAULT + 30] > 1).all() for each in (query, ratio))


@pytest.mark.parametrize(("query", "missing"), [("sum", "report"), ("each", "zero")])
def test_series_that_end_on_a_healthy_target_are_no_gap(replay, query, missing):
    assert replay(QUERIES[query], "ended", missing)[0, FAULT + 3] > 1


def test_a_target_that_stays_out_blinds_a_sum_for_an_hour(replay):
    (scores,) = replay(QUERIES["sum"], "dead")
    assert np.isnan(scores[FAULT + 1 : FAULT + 61]).all() and scores[FAULT + 61] > 1


@pytest.mark.parametrize(
    ("query", "response"),
    [
        ("x", Response.NONE),
        ("sum(a) / sum(b)", Response.NONE),
        ("count(x)", Response.NONE),
        ("sum(up)", Response.NONE),
        ("rate(x) default 0", Response.NONE),
        ("avg_over_time(x[5m])", Response.NOISE),
        ("histogram_quantile(0.9, sum by (le) (rate(x[5m])))", Response.NOISE),
        ("sum(rate(a[5m])) / sum(b)", Response.SINKS),
        ("8 * rate(x[5m]) > 0 or vector(0)", Response.SINKS),
        ("rate(a[5m]) * on (pod) group_left (node) b", Response.SINKS),
        ("1 / rate(x[5m])", Response.MOVES),
    ],
)
def test_what_a_query_does_in_a_gap(query, response):
    assert reading_of(query).response == response


def counter(noise, level=lambda: 1000):
    total, last = 0, time.time()

    def value():
        nonlocal total, last
        total, last = total + (time.time() - last) * level() * noise.normal(1, 0.02), time.time()
        return total

    return value


def steady_history(labels, until):
    times = np.arange(int(until) - 300, int(until))
    return History("requests_total", labels, times, np.random.default_rng(1).normal(1000, 20, 300).cumsum())


def never_active(exporter, until):
    def done():
        assert not exporter.metrics("anomaly_active")
        return until()

    return wait_for(done, timeout=120)


def test_a_restart_of_prometheus_opens_no_episode_and_a_scale_down_is_no_gap(tmp_path):
    rng = np.random.default_rng(0)
    rates = signal(query="sum by (job) (rate(requests_total[10s]))", history="0s", min_deviation={"relative": 0.1})
    settings = config(rates, {**rates, "name": "zero", "missing": "zero"}, prometheus={"query_offset": "2s"})
    with Target() as first, Target() as second:
        for target in (first, second):
            target.set("requests_total", counter(rng))
        with Prometheus(tmp_path, version=3) as prometheus:
            both = [{"targets": [first.address, second.address]}]
            prometheus.scrape("app", first.address, static_configs=both)
            wait_for(lambda: prometheus.query("sum(count_over_time(requests_total[20s])) > 24"))
            with Exporter(tmp_path, prometheus.url, settings) as exporter:
                wait_for(lambda: exporter.metrics("anomaly_score", signal="load"), timeout=180)
                prometheus.stop()
                time.sleep(12)
                prometheus.start()
                back = time.time()
                never_active(exporter, lambda: time.time() > back + 15 and len(exporter.metrics("anomaly_score")) == 2)
                prometheus.scrape("app", first.address)
                wait_for(lambda: exporter.metrics("anomaly_active", signal="load"))


def test_late_samples_are_waited_for_without_a_false_episode(tmp_path):
    """The target is scraped in time, but its samples are 20 s old."""
    began, lateness = time.time(), 20

    def render():
        then = time.time() - lateness
        return f"requests_total {stored.values[-1] + 1000 * (then - stored.times[-1])} {int(1000 * then)}\n"

    with ScrapeTarget(render) as target:
        stored = steady_history({"job": "app", "instance": target.address}, began - lateness)
        up = History("up", stored.labels, np.arange(int(began) - 300, int(began) - lateness), 1)
        settings = config(signal(query="rate(requests_total[40s])", history="4m", min_deviation={"relative": 0.1}))
        with Prometheus(tmp_path, targets={"app": target.address}, history=[stored, up]) as prometheus:
            wait_for(lambda: prometheus.query("timestamp(up) > time() - 2"))
            with Exporter(tmp_path, prometheus.url, settings) as exporter:
                never_active(exporter, lambda: exporter.value("anomaly_exporter_delay_seconds") >= lateness)
                scored(exporter, 1)
                assert all(value > 950 and score <= 1 for value, score in observe(exporter, 3).items())
                assert exporter.value("anomaly_exporter_delay_seconds") <= lateness + 3
                assert "samples arrive late" in exporter.log and "samples arrive late" in exporter.get("/").text
