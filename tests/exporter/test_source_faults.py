"""A failing source. Faults that a real Prometheus cannot be made to show come from a proxy in front of one."""

import json
import shutil
import time
from email.utils import formatdate
from itertools import pairwise

import psutil
import pytest

from tests.exporter.live import config, learned, observe, samples_read, scored, signal, wave
from tests.exporter.proxy import forward, proxy_to
from tests.stack import Exporter, Prometheus, wait_for

pytestmark = pytest.mark.xdist_group("source faults")
OPENING = b'{"status":"success","data":{"resultType":"matrix","result":['


def endless(handler):
    handler.answer(200, OPENING)
    handler.keep_sending(b'{"metric":{"a":"b"},"values":[[1,"1"]]},' * 1000, 0.01)


def dripping(handler):
    handler.answer(200, OPENING)
    handler.keep_sending(b" ", 0.05)


def throttled(handler):
    handler.server.throttled.append(time.monotonic())
    handler.answer(429, b"slow down", Retry_After="7")


def partial(handler):
    reply = json.loads(handler.upstream())
    del reply["data"]["result"][0]
    handler.answer(200, json.dumps({**reply, "warnings": ["store 2 is unreachable"]}).encode())


FAULTS = {
    "throttled": ("overloaded", throttled),
    "broken": ("server", lambda handler: handler.answer(502, b"<html>Bad Gateway</html>")),
    "forbidden": ("denied", lambda handler: handler.answer(403, b"")),
    "login": ("reply", lambda handler: handler.answer(200, b"<!doctype html><title>Sign in</title>")),
    "cut_off": ("connection", lambda handler: handler.answer(200, OPENING, Content_Length="5000")),
    "endless": ("timeout", endless),
    "dripping": ("timeout", dripping),
    "silent": ("timeout", lambda handler: time.sleep(20)),
    "partial": ("partial", partial),
}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    history = [wave("load", {"host": host}, seed, past=3000) for seed, host in enumerate("ab")]
    with Prometheus(tmp_path_factory.mktemp("source"), history=history) as server:
        yield server


@pytest.fixture
def proxy(prometheus):
    with proxy_to(prometheus) as server:
        server.throttled = []
        yield server


def errors(exporter, name, reason):
    return exporter.value("anomaly_exporter_query_errors_total", signal=name, reason=reason)


def test_each_fault_is_contained_logged_once_and_caught_up(tmp_path, proxy):
    queries = {name: f"load # {name}" for name in FAULTS}
    signals = [signal(name, query, history="1h") for name, query in {"healthy": "load", **queries}.items()]
    settings = config(*signals, prometheus={"query_offset": "0s", "timeout": "3s", "history_load": 1})
    with Exporter(tmp_path, proxy.url, settings) as exporter:
        learned(exporter)
        scored(exporter, 2 * len(signals))
        earlier_log = exporter.log
        proxy.faults = {queries[name]: fault for name, (_, fault) in FAULTS.items()}
        for name, (reason, _) in FAULTS.items():
            wait_for(lambda: errors(exporter, name, reason) >= 2, what=name)  # noqa: B023
        assert {sample.labels["signal"] for sample in scored(exporter, 2)} == {"healthy"}
        observe(exporter, 3, signal="healthy", host="a")
        assert not exporter.metrics("anomaly_missing_seconds")
        assert all(later - earlier >= 7 for earlier, later in pairwise(proxy.throttled))
        lines = exporter.log.removeprefix(earlier_log).splitlines()
        logged = [line.rpartition("signal=")[2] for line in lines if "level=error" in line]
        assert sorted(logged) == sorted(FAULTS)

        proxy.faults = {}
        scored(exporter, 2 * len(signals))

        def all_agree():
            scores = exporter.metrics("anomaly_score", host="a")
            return len(scores) == len(signals) and len({sample.value for sample in scores}) == 1

        wait_for(all_agree, what="the scores of the signal that was never interrupted")


def test_down_at_start_and_restarted(tmp_path):
    with Prometheus(tmp_path, history=[wave("load", {"host": host}) for host in "ab"]) as prometheus:
        prometheus.stop()
        with Exporter(tmp_path, prometheus.url, config()) as exporter:
            wait_for(lambda: errors(exporter, "load", "connection"))
            prometheus.start()
            scored(exporter, 2)
            prometheus.stop()
            scored(exporter, 0)
            assert not exporter.metrics("anomaly_missing_seconds")
            prometheus.start()
            scored(exporter, 2)


def test_a_query_too_large_for_even_one_step_says_why(tmp_path):
    history = [wave("load", {"host": host}) for host in "abc"]
    with (
        Prometheus(tmp_path, history=history, flags=["--query.max-samples=2"]) as prometheus,
        Exporter(tmp_path, prometheus.url, config()) as exporter,
    ):
        wait_for(lambda: errors(exporter, "load", "too_large"))
        assert "too many samples" in exporter.log


def test_history_that_can_never_be_read_is_skipped(tmp_path, proxy):
    oldest = time.time() - 1000

    def limited(handler):
        refusal = b'{"status":"error","errorType":"execution","error":"vector contains duplicate labelsets"}'
        handler.answer(422, refusal) if float(handler.form["start"]) < oldest else forward(handler)

    proxy.faults["load"] = limited
    with Exporter(tmp_path, proxy.url, config(signal(history="40m"))) as exporter:
        learned(exporter)
        scored(exporter, 2)
        assert exporter.log.count("skipping history that cannot be read") == 1


def test_native_histograms_are_left_out_with_a_hint(tmp_path, proxy):
    histogram = b'{"metric":{"host":"h"},"histograms":[[1,{"count":"2","sum":"3","buckets":[[0,"1","2","2"]]}]]},'
    proxy.faults["load"] = lambda handler: handler.answer(200, handler.upstream().replace(OPENING, OPENING + histogram))
    with Exporter(tmp_path, proxy.url, config()) as exporter:
        scored(exporter, 2)
        assert exporter.log.count("histogram_quantile") == 1


def test_steps_follow_the_servers_clock_when_it_jumps(tmp_path, proxy):
    def keeps_up():
        asked = len(proxy.requests)
        wait_for(lambda: any(abs(int(form["end"]) - proxy.skew - time.time()) < 4 for form in proxy.requests[asked:]))
        return observe(exporter, 3, host="a")

    proxy.skew = -1000
    with Exporter(tmp_path, proxy.url, config()) as exporter:
        assert keeps_up()
        before, proxy.skew = samples_read(exporter), 1000
        assert keeps_up()
        wait_for(lambda: samples_read(exporter) >= before + 2 * 2000, what="the steps that were jumped over")
        proxy.skew = -2000
        wait_for(lambda: "the clock went back" in exporter.log)
        assert keeps_up()


@pytest.mark.parametrize("status", [200, 502])
@pytest.mark.parametrize("skew", [-86_400, 86_400])
def test_one_reply_with_a_wrong_date_changes_nothing(tmp_path, proxy, status, skew):
    def once(handler):
        del proxy.faults["load # other"]
        handler.date_time_string = lambda timestamp=None: formatdate(time.time() + skew, usegmt=True)
        handler.answer(status, handler.upstream())

    with Exporter(tmp_path, proxy.url, config(signal(), signal("other", "load # other"))) as exporter:
        scored(exporter, 4)
        before = samples_read(exporter), len(proxy.requests)
        proxy.faults["load # other"] = once
        observe(exporter, 5, signal="load", host="a")
        assert not proxy.faults and samples_read(exporter) - before[0] < 200
        assert all(abs(int(form["end"]) - time.time()) < 100 for form in proxy.requests[before[1] :])


@pytest.mark.parametrize(("skew", "told"), [(-2000, "the clock went back"), (400 * 86_400, "far ahead")])
def test_a_clock_that_is_wrong_for_a_while_costs_nothing_that_was_learned(tmp_path, prometheus, proxy, skew, told):
    """`history` is too short to learn the same again."""
    settings, state = config(signal(history="40m")), ["--storage.path", tmp_path / "state"]
    with Exporter(tmp_path, proxy.url, settings, flags=state) as exporter:
        learned(exporter)
    shutil.copytree(tmp_path / "state", tmp_path / "copy")
    settings = config(signal(history="2m"))
    with (
        Exporter(tmp_path, proxy.url, settings, flags=state) as exporter,
        Exporter(tmp_path / "b", prometheus.url, settings, flags=["--storage.path", tmp_path / "copy"]) as undisturbed,
    ):
        observe(exporter, 2, host="a")
        proxy.skew = skew
        wait_for(lambda: told in exporter.log)
        proxy.skew = 0
        wait_for(lambda: exporter.metrics("anomaly_score") == undisturbed.metrics("anomaly_score") != [])


def test_signals_that_hang_delay_no_other_and_threads_stay_few(tmp_path, proxy):
    proxy.faults["load # hangs"] = lambda handler: time.sleep(4)
    signals = [signal(), *(signal(f"hangs{number}", "load # hangs") for number in range(100))]
    with Exporter(tmp_path, proxy.url, config(*signals, prometheus={"query_offset": 0, "timeout": "2s"})) as exporter:
        wait_for(lambda: errors(exporter, "hangs99", "timeout"))
        observe(exporter, 3, signal="load", host="a")
        assert psutil.Process(exporter.pid).num_threads() <= 64


def test_history_is_read_one_query_at_a_time_with_pauses(tmp_path, proxy):
    spans = []

    def slow(handler):
        began = time.monotonic()
        if int(handler.form["start"]) < time.time() - 600:
            time.sleep(0.2)
            spans.append((began, time.monotonic()))
        forward(handler)

    proxy.faults["load"] = slow
    with Exporter(tmp_path, proxy.url, config(signal("a", history="16h"), signal("b", history="16h"))) as exporter:
        learned(exporter)
    assert len(spans) == 12
    assert all(later[0] > earlier[1] for earlier, later in pairwise(spans))
    # The first few may use up five seconds of credit.
    assert spans[-1][0] - spans[0][0] + 5 >= 11 * 0.2 / 0.25


def test_max_series_holds_against_a_million_series(tmp_path, proxy):
    def flood(handler):
        handler.answer(200, OPENING)
        series = b'{"metric":{"id":"%%d"},"values":[[%b,"1"]]}' % handler.form["start"].encode()
        for first in range(0, 1_000_000, 10_000):
            handler.wfile.write(b"," * bool(first) + b",".join(series % n for n in range(first, first + 10_000)))
        handler.wfile.write(b"]}}")

    with Exporter(tmp_path, proxy.url, config()) as exporter:
        scored(exporter, 2)
        process = psutil.Process(exporter.pid)
        memory = [process.memory_info().rss]
        proxy.faults["many"] = flood
        exporter.write_config(config(signal(), signal("many", "many", step="1h", history="14d", max_series=1000)))

        def refused():
            memory.append(process.memory_info().rss)
            return exporter.value("anomaly_exporter_series", signal="many", state="refused")

        assert wait_for(refused) == 999_000
        assert len(exporter.metrics("anomaly_value", signal="many")) == 1000
        assert max(memory) - memory[0] < 60e6
        assert sum(form["query"] == "many" for form in proxy.requests) <= 3
