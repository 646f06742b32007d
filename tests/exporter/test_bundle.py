"""Many small signals that share one query."""

import threading
import time

import numpy as np
import pytest

from exporter.config.access import PrometheusConfig
from exporter.config.signals import SignalConfig
from exporter.promql import without_own_output
from exporter.source.api import Api
from exporter.source.bundle import Bundle, can_join
from exporter.source.failures import SourceError
from exporter.source.reader import SignalReader
from tests.exporter.live import config, scored, signal, wave
from tests.exporter.proxy import forward, proxy_to
from tests.stack import Exporter, Prometheus, VictoriaMetrics, wait_for

pytestmark = pytest.mark.xdist_group("bundle")
HISTORY = [wave("load", {"host": host}, seed) for seed, host in enumerate(["a", 'b"\\,'])]
HISTORY.append(wave("other", {"host": "a"}, 2))
STEP_TIME = int(time.time()) - 200
ODD = [
    "load",
    "load # a comment",
    '{__name__=~"load|other"}',
    "sum(load)",
    "load or other",
    "nothing",
    "load / 0",
    "topk(1, load)",
    "rate(load[1m] offset 10s)",
]
QUERIES = [*ODD, *(f"load + {number}" for number in range(30))]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("bundle"), history=HISTORY) as server:
        yield server


def booked(url, queries=QUERIES):
    api = Api(PrometheusConfig(url=url))
    bundle, readers = Bundle(api, 1), {}
    for query in queries:
        readers[query] = SignalReader(api, SignalConfig(name="s", query=query, step="1s"))
        readers[query].join(bundle)
        bundle.book(without_own_output(query), STEP_TIME, series=2, seconds=0)
    return bundle, readers


def values(reader):
    frame = reader.read(STEP_TIME, STEP_TIME).frame
    assert frame.present.all()
    return dict(zip(frame.keys, frame.values[:, 0], strict=True))


@pytest.mark.parametrize(
    "server",
    [
        lambda folder: Prometheus(folder, history=HISTORY),
        lambda folder: Prometheus(folder, history=HISTORY, version=3),
        lambda folder: VictoriaMetrics(folder, history=HISTORY),
    ],
    ids=["Prometheus 2", "Prometheus 3", "VictoriaMetrics"],
)
def test_one_request_gives_each_signal_what_it_would_read_alone(tmp_path, server):
    with server(tmp_path) as source, proxy_to(source) as proxy:
        _, readers = booked(proxy.url)
        shared = {query: values(reader) for query, reader in readers.items()}
        assert len(proxy.requests) == 1
        alone = {query: values(reader) for query, reader in readers.items()}
        assert len(proxy.requests) == 1 + len(QUERIES)
    np.testing.assert_equal(shared, alone)
    assert [len(shared[query]) for query in ODD] == [2, 2, 3, 1, 2, 0, 2, 1, 2]


@pytest.mark.parametrize("query", ["1 + 1", "scalar(load)", "time()", "load default 0"])
def test_scalars_and_other_dialects_ask_alone(query):
    assert not can_join(query)


def test_a_query_that_breaks_fails_its_own_signal_alone(prometheus):
    broken = "load * on () other"
    _, readers = booked(prometheus.url, [*QUERIES, broken])
    assert [len(values(readers[query])) for query in QUERIES[-30:]] == [2] * 30
    with pytest.raises(SourceError, match="matching must be explicit"):
        values(readers[broken])


def test_a_query_that_has_become_large_is_read_whole(prometheus):
    large = " or ".join(f'label_replace(load, "n", "{number}", "", "")' for number in range(250))
    bundle, readers = booked(prometheus.url, [*QUERIES, large])
    assert bundle.take("load", STEP_TIME, 0) is None
    assert len(values(readers[large])) == 500


def test_a_bundle_that_hangs_holds_up_only_the_signal_that_sent_it(prometheus):
    release = threading.Event()

    def hang_if_shared(handler):
        if "label_replace" in handler.form["query"]:
            release.wait(120)
        forward(handler)

    with proxy_to(prometheus, hang_if_shared) as proxy:
        _, readers = booked(proxy.url)
        first = threading.Thread(target=values, args=[readers.pop("load")])
        first.start()
        wait_for(lambda: proxy.requests)
        assert [len(values(readers[query])) for query in QUERIES[-30:]] == [2] * 30
        assert first.is_alive()
        release.set()
        first.join()


def test_a_part_is_not_used_twice_or_before_late_samples_can_have_arrived(prometheus):
    bundle, _ = booked(prometheus.url)
    assert bundle.take("load", STEP_TIME, 0).raw_labels
    assert bundle.take("load", STEP_TIME, 0) is None
    assert bundle.take("load + 1", STEP_TIME, time.time() + 60) is None
    assert bundle.take("load + 2", STEP_TIME, 0).raw_labels


@pytest.mark.parametrize(("count", "series", "seconds"), [(24, 2, 0), (30, 201, 0), (30, 2, 0.1)])
def test_few_large_or_slow_queries_are_not_bundled(prometheus, count, series, seconds):
    bundle = Bundle(Api(PrometheusConfig(url=prometheus.url)), 1)
    for query in QUERIES[:count]:
        bundle.book(query, STEP_TIME, series, seconds)
    assert bundle.take("load", STEP_TIME, 0) is None


def test_serve_bundles_its_signals(tmp_path):
    log = tmp_path / "queries.log"
    signals = [signal(f"s{number}", f"load + {1000 * number}", history="70s") for number in range(50)]
    with (
        Prometheus(tmp_path, history=HISTORY, config={"global": {"query_log_file": str(log)}}) as prometheus,
        Exporter(tmp_path, prometheus.url, config(*signals)) as exporter,
    ):
        wait_for(lambda: sum("__anomaly_part__" in line for line in log.read_text().splitlines()) >= 3)
        scored(exporter, 100)
        for sample in exporter.metrics("anomaly_value"):
            assert sample.labels["signal"] == f"s{int(sample.value // 1000)}"
            assert "__anomaly_part__" not in sample.labels
