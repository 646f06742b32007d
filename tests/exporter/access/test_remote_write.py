import struct
import threading
import time
from contextlib import contextmanager

import cramjam
import numpy as np
import pytest
from prometheus_client import CollectorRegistry, Counter

from exporter.config.access import RemoteWriteConfig
from exporter.engine.results import Column, Sheet
from exporter.output.remote_write import RemoteWriter, sender, wire, writer
from exporter.output.remote_write.samples import SheetEncoder
from exporter.series import Roster, key_of
from tests.exporter.access.scripted import Scripted
from tests.stack import Prometheus, VictoriaMetrics, wait_for

RECEIVE = ["--web.enable-remote-write-receiver"]
PREFIX = "anomaly_exporter_remote_write_"


def roster_of(pods, **labels):
    return Roster.of(pod and key_of({"pod": pod, **labels}) for pod in pods)


def sheet(roster, scores, *columns):
    score = Column("anomaly_score", np.array(scores, float), {"detector": "auto"})
    return Sheet("signal/cpu", roster, {"signal": "cpu"}, [score, *columns])


@contextmanager
def writing(url, registry=None, **keys):
    """Gives a function that publishes sheets, and one that reads the writer's own metrics."""
    registry = registry or CollectorRegistry()
    output = RemoteWriter(RemoteWriteConfig(url=f"{url}/api/v1/write", **keys), registry, "here:1")
    output.start()
    try:
        yield (
            lambda *sheets: output.publish("signal/cpu", list(sheets)),
            lambda name, **labels: registry.get_sample_value(PREFIX + name, labels),
        )
    finally:
        output.stop()


@pytest.fixture(params=["prometheus 2", "prometheus 3", "victoria"])
def receiver(request, tmp_path):
    if request.param == "victoria":
        server = VictoriaMetrics(tmp_path, flags=["-search.latencyOffset=1ms", "-search.disableCache"])
    else:
        server = Prometheus(tmp_path, version=int(request.param[-1]), flags=RECEIVE)
    with server:
        yield server


def query(receiver, text):
    if isinstance(receiver, VictoriaMetrics):
        receiver.flush()
    return receiver.query(text)


def await_scores(receiver, expected):
    wait_for(lambda: {labels["pod"]: value for labels, value in query(receiver, "anomaly_score")} == expected, 30)


def test_series_arrive_change_and_end(receiver):
    odd = {"Zone": 'é"\n' + "x" * 300, "service.name": "api", "signal": "theirs", "cluster": "own"}
    registry = CollectorRegistry()
    Counter("anomaly_exporter_things", "", registry=registry).inc(3)
    with writing(receiver.url, registry, labels={"cluster": "eu", "replica": "a"}, max_samples_per_send=2) as tools:
        publish, metric = tools
        publish(sheet(roster := roster_of("abc", **odd), [0.25, 5e11 + 0.5, -1]))
        await_scores(receiver, {"a": 0.25, "b": pytest.approx(5e11 + 0.5, rel=1e-11), "c": -1})
        labels = query(receiver, 'anomaly_score{pod="a"}')[0][0]
        assert labels.pop("anomaly_key").startswith("Zone=é__x")
        assert labels == {
            "__name__": "anomaly_score",
            "signal": "cpu",
            "detector": "auto",
            "pod": "a",
            "replica": "a",
            "Zone": odd["Zone"],
            "service_name": "api",
            "source_signal": "theirs",
            "cluster": "own",
        }
        publish(sheet(roster, [1, np.nan, 3]))
        await_scores(receiver, {"a": 1, "c": 3})
        publish(sheet(roster_of(["c", "d", None, "e"], **odd), [4, 5, np.nan, 6]))
        await_scores(receiver, {"c": 4, "d": 5, "e": 6})
        publish()
        await_scores(receiver, {})
        publish(sheet(roster, [7, 8, 9]))
        await_scores(receiver, {"a": 7, "b": 8, "c": 9})
        own = {"job": "anomaly-exporter", "instance": "here:1", "cluster": "eu", "replica": "a"}
        health = query(receiver, '{__name__=~"anomaly_exporter_things.*"}')
        assert health == [({"__name__": "anomaly_exporter_things_total", **own}, 3)]
        assert metric("dropped_samples_total", reason="rejected") == 0 < metric("sent_samples_total")
    wait_for(lambda: not query(receiver, '{__name__=~"anomaly_.*"}'), 30)


def test_an_outage_loses_nothing_and_is_logged_once(tmp_path, caplog):
    with Prometheus(tmp_path, flags=RECEIVE) as prometheus:
        prometheus.stop()
        with writing(prometheus.url) as (publish, metric):
            wait_for(lambda: metric("retries_total"))
            for score in (1, 2, 3):
                queued = metric("queue_bytes")
                publish(sheet(roster_of("a"), [score]))
                wait_for(lambda: metric("queue_bytes") > queued)  # noqa: B023
            assert caplog.messages == [f"remote write to {prometheus.url}/api/v1/write: connection refused"]
            prometheus.start()
            await_scores(prometheus, {"a": 3})
            assert prometheus.query("sum_over_time(anomaly_score[5m])")[0][1] == 6


def test_a_long_step_is_repeated_and_a_clock_set_back_is_no_conflict(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "REPEAT_SECONDS", 0)
    with Prometheus(tmp_path, version=3, flags=RECEIVE) as prometheus, writing(prometheus.url) as (publish, metric):
        publish(sheet(roster_of("a"), [1]))
        wait_for(lambda: prometheus.query("count_over_time(anomaly_score[5m]) >= 3"))
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() - 60)
        publish(sheet(roster_of("a"), [2]))
        await_scores(prometheus, {"a": 2})
        assert metric("dropped_samples_total", reason="rejected") == 0
        monkeypatch.setattr(time, "time", lambda: now() + 86400)
        wait_for(lambda: metric("dropped_samples_total", reason="rejected"))
        monkeypatch.setattr(time, "time", now)
        publish(sheet(roster_of("a"), [3]))
        await_scores(prometheus, {"a": 3})


def test_a_receiver_that_is_switched_off_says_so(tmp_path, caplog):
    with Prometheus(tmp_path) as prometheus, writing(prometheus.url) as (_, metric):
        wait_for(lambda: metric("dropped_samples_total", reason="rejected"))
        assert metric("retries_total") == 0
    (message,) = caplog.messages
    assert "HTTP 404" in message and "needs to be enabled" in message


def test_retries_repeat_the_request_and_obey_retry_after():
    answers = iter([(500, b"", {}), (429, b"", {"Retry-After": 1})])
    with Scripted(lambda call: call.reply(*next(answers, (204,)))) as server, writing(server.url) as (_, metric):
        wait_for(lambda: metric("sent_samples_total"))
        assert metric("retries_total") == 2
    first, second, third = server.calls[:3]
    assert first.body == second.body == third.body
    assert third.time - second.time >= 1
    assert first.headers["X-Prometheus-Remote-Write-Version"] == "0.1.0"


def test_a_login_page_is_not_success():
    with (
        Scripted(lambda call: call.reply(200, b"<form>", {"Content-Type": "text/html"})) as server,
        writing(server.url) as (_, metric),
    ):
        wait_for(lambda: metric("dropped_samples_total", reason="rejected"))
        assert metric("sent_samples_total") == 0


def test_a_full_queue_drops_the_oldest_and_counts_them():
    release = threading.Event()
    with Scripted(lambda call: release.wait(60) and call.reply(204)) as server:
        queue = sender.Sender(RemoteWriteConfig(url=server.url, max_queue_bytes=3000))
        (registry := CollectorRegistry()).register(queue)
        queue.start()
        for number in range(10):
            queue.put(sender.Batch(bytes([number]) * 1000, samples=7))
            wait_for(lambda: server.calls)
        assert registry.get_sample_value(f"{PREFIX}queue_bytes") == 3000
        release.set()
        queue.stop(30)
    assert [call.body[0] for call in server.calls] == [0, 7, 8, 9]
    assert registry.get_sample_value(f"{PREFIX}dropped_samples_total", {"reason": "queue_full"}) == 6 * 7


def test_stop_does_not_wait_for_a_silent_receiver(monkeypatch, caplog):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0.1)
    registry = CollectorRegistry()
    with Scripted(lambda call: call.repeat(b"", b"", 0.1)) as server:
        with writing(server.url, registry, timeout="1h"):
            wait_for(lambda: server.calls)
        assert "stopping with samples unsent" in caplog.text
        assert not list(registry.collect())


def test_only_new_series_are_encoded(monkeypatch):
    encoded, head = [], wire.head
    monkeypatch.setattr(wire, "head", lambda labels: encoded.append(labels["pod"]) or head(labels))
    encoder, roster = SheetEncoder({}), roster_of("abc")
    for step in (sheet(roster, [1, np.nan, 3]), sheet(roster, [1, 2, np.nan]), sheet(roster_of("adce"), [1, 2, 3, 4])):
        encoder.samples(step)
    assert encoded == list("acbde")


def test_the_bytes_of_a_stale_marker():
    heads = np.array([wire.head({"b": "2", "a": "1", "empty": ""})], object)
    body = bytes(cramjam.snappy.decompress_raw(wire.request(heads, np.full(1, wire.STALE), 1 << 40 | 1)))
    labels = b"\n\x06\n\x01a\x12\x011" + b"\n\x06\n\x01b\x12\x012"
    sample = b"\x12\x10\t" + struct.pack("<Q", 0x7FF0000000000002) + b"\x10\x81\x80\x80\x80\x80\x20"
    assert body == b"\n\x22" + labels + sample
