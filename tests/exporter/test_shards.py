import time
from collections import Counter
from contextlib import ExitStack

import pytest

from exporter.config.access import PrometheusConfig
from exporter.config.signals import SignalConfig
from exporter.source.api import Api
from exporter.source.failures import SourceError
from exporter.source.reader import SignalReader
from exporter.source.shards import Shard
from tests.exporter.live import config, samples_read, signal, wave
from tests.stack import Exporter, Prometheus, wait_for


def owners(count):
    return [next(index for index in range(count) if Shard(index, count).owns(f"host-{n}:9100")) for n in range(3000)]


def test_one_more_shard_takes_one_share_and_nothing_else_moves():
    moves = [new for old, new in zip(owners(3), owners(4), strict=True) if old != new]
    assert set(moves) == {3}
    assert len(moves) == pytest.approx(3000 / 4, rel=0.1)
    assert list(Counter(owners(4)).values()) == pytest.approx([3000 / 4] * 4, rel=0.1)


def test_a_statefulset_pods_name_gives_its_ordinal():
    assert Shard.parse("anomaly-exporter-2/3") == Shard.parse("2/3") == Shard(2, 3)


def gauges(exporter):
    health = ("anomaly_exporter_", "anomaly_signal_", "process_")
    samples = (sample for sample in exporter.metrics() if not sample.name.startswith(health))
    return [(sample.name, sorted(sample.labels.items()), sample.value) for sample in samples]


def test_three_shards_export_exactly_what_one_process_does(tmp_path):
    jobs, start = [f"job{n}" for n in range(9)] + ['a.b|"c"\\', "(x", "日本"], int(time.time())
    members = [{"job": job, "host": host} for job in jobs for host in "abc"]
    history = [wave("load", labels, seed, start) for seed, labels in enumerate(members)]
    history.append(wave("limit", {}, 0, start))
    settings = config(
        signal("split", "load", shard_by="job", history="1h"),
        signal("joined", "sum by (job) (load) / on () group_left () limit", shard_by="job", history="1h"),
        signal("tied", "-load", shard_by="host", history="1h"),
        signal("whole", "sum(load)", history="1h"),
        groups=[{"name": "peers", "signals": ["split"], "by": ["job"]}, {"name": "fleet", "signals": ["tied"]}],
    )
    with Prometheus(tmp_path, history=history) as prometheus, ExitStack() as stack:
        single, *shards = (
            stack.enter_context(Exporter(tmp_path / str(n), prometheus.url, settings, flags=["--shard", shard]))
            for n, shard in enumerate(["0/1", "0/3", "1/3", "2/3"])
        )

        def same():
            alone = sorted(gauges(single))
            complete = sum(name in ("anomaly_score", "anomaly_group_entropy") for name, _, _ in alone) == 85 + 13
            return complete and alone == sorted(gauge for shard in shards for gauge in gauges(shard))

        wait_for(same)
        assert all(0 < len(shard.metrics("anomaly_score", signal="split")) < 36 for shard in shards)
        assert sum(samples_read(shard, "split") for shard in shards) <= 1.2 * samples_read(single, "split")


def test_the_server_sends_a_shard_only_its_own_series(tmp_path):

    with Prometheus(tmp_path, history=[wave("load", {"job": f"a.{n}|"}) for n in range(30)]) as prometheus:
        api, now = Api(PrometheusConfig(url=prometheus.url)), int(time.time()) - 60

        def read(query, index):
            return SignalReader(api, SignalConfig(**signal(query=query, shard_by="job")), Shard(index, 3)).read(
                now, now
            )

        # The count is taken inside Prometheus, before anything could be filtered here.
        counts = [read("load * 0 + scalar(count(load))", index).frame.values[:, 0].tolist() for index in range(3)]
        assert all(set(count) == {len(count)} for count in counts)
        assert sum(map(len, counts)) == 30
        with pytest.raises(SourceError, match="returns a series without that label"):
            read("sum(load)", 0)
