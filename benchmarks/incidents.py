"""What forming incidents adds to a live step, when some or all of 10,000 series go wrong at once."""

import time
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from benchmarks.harness import Row, show
from benchmarks.replay import replaying, reply
from benchmarks.running import cpu_of, scratch
from exporter.config.signals import SignalConfig
from exporter.config.source import load_config
from exporter.context.reader import Context
from exporter.engine.gauges import snapshot_of
from exporter.engine.pipeline import SignalPipeline
from exporter.incidents.changes import Changes
from exporter.incidents.troubles import TroubleWatch
from exporter.live.board import Board
from exporter.live.incident_job import IncidentJob
from exporter.live.scheduler import Queue
from exporter.output.exposition import Exposition
from exporter.source.api import Api
from exporter.source.replies import FrameBuilder, decode_samples
from exporter.source.shards import Shard
from tests.stack import History, Prometheus

SERIES, LEARNED, WRONG = 10_000, 100, 30  # the last two are steps
PODS = 5000


def steps(url: str, wrong: int) -> tuple[float, float]:
    """CPU seconds for incidents and for the rest of a step."""
    signal = SignalConfig(name="cpu", query="cpu")
    config = replace(load_config(None, url), signals={"cpu": signal})
    pipeline, watch, builder = SignalPipeline(signal), TroubleWatch("cpu", signal), FrameBuilder(SERIES)
    board, job = Board([Exposition()]), SimpleNamespace(position=0, step=60, keeps_up=True, failing=False)
    incidents = IncidentJob(config, {"cpu": job}, Api(config.prometheus), Shard(), board)
    ours = rest = 0.0
    for number in range(LEARNED + WRONG):
        job.position = now = 1_800_000_000 + 60 * number
        body, began = reply(0, SERIES, now, now, 60), time.thread_time()
        frame = builder.build(decode_samples([body]), np.array([now]), 60, pipeline.known, 2 * SERIES).frame
        frame.values[:wrong] *= 10 if number >= LEARNED else 1
        (outcome,) = pipeline.advance(frame)
        board.post("signal/cpu", snapshot_of(pipeline), 300)
        scored = time.thread_time()
        job.report_troubles(list(watch.troubles(outcome)))
        incidents.work(Queue.SLOW)
        if number >= LEARNED:
            ours, rest = ours + time.thread_time() - scored, rest + scored - began
    return ours / WRONG, rest / WRONG


def cluster(times: np.ndarray) -> Iterator[History]:
    for pod in range(PODS):
        labels = {"namespace": f"team-{pod // 100}", "pod": f"app{pod // 5}-7d4b9c8f6d-{pod:05d}"}
        yield History("kube_pod_info", labels | {"node": f"node-{pod % 200}"}, times, 1)
        for phase in "Pending", "Running", "Succeeded", "Failed", "Unknown":
            yield History("kube_pod_status_phase", labels | {"phase": phase}, times, int(phase == "Running"))
        for container in "app", "proxy":
            own = labels | {"container": container, "image": container, "node": f"node-{pod % 200}"}
            yield History("container_memory_working_set_bytes", own, times, 1e8)
            for counter in "cpu_usage_seconds", "cpu_cfs_periods", "cpu_cfs_throttled_periods":
                yield History(f"container_{counter}_total", own, times, times - times[0])


def discovery() -> list[Row]:
    """A minute's share of the queries for pods, calls and changes, beside those of the presets."""
    now = int(time.time()) // 300 * 300 - 1200
    with scratch() as folder, Prometheus(folder, history=cluster(np.arange(now - 600, now + 900, 30))) as prometheus:
        config = load_config(None, prometheus.url)
        api, signals = Api(config.prometheus), [s for name, s in config.signals.items() if name.startswith("kube")]
        context, costs = Context(api, config.incidents, print), []
        context.changes(now)
        for work in (
            lambda at: Changes(context.changes(at), context.topology(at)),
            lambda at: [api.fetch(signal.query, at, at, 60, signal.max_series) for signal in signals],
        ):
            before = time.thread_time(), cpu_of(prometheus)
            for minute in range(1, 11):
                work(now + 60 * minute)
            costs.append((100 * (time.thread_time() - before[0]), 100 * (cpu_of(prometheus) - before[1])))
    (ours, served), (_, presets) = costs
    return [
        Row(f"discovery among {PODS:,} pods, a minute", ours, "ms"),
        Row("Prometheus's CPU for that", served, "ms", presets, "the Kubernetes presets' queries"),
    ]


def measure() -> list[Row]:
    rows = discovery()
    with replaying(0) as source:
        for wrong in 0, 100, SERIES:
            ours, rest = steps(source.url, wrong)
            work = f"incidents in a step, {wrong:,} of {SERIES:,} series wrong"
            rows.append(Row(work, 1000 * ours, "ms", 1000 * rest, "the rest of the step", "10 times less"))
    return rows


if __name__ == "__main__":
    show(measure())
