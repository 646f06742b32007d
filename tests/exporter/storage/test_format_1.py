"""State that the first release saved must open, whole, in every later one. Never write these files again."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np

from exporter.config.groups import GroupConfig
from exporter.engine.gauges import snapshot_of
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.live.lineage import group_lineage, signal_lineage
from exporter.source.shards import Shard
from exporter.storage import Store
from tests.exporter.frames import MONDAY, frame_of, gauge, in_blocks, noise, pipeline_of

SAVED_AFTER, INCIDENT = 600, 595
DETECTORS = ["auto", *({"type": name, "training_steps": 500} for name in ("sarimax", "cnn", "lstm"))]
GROUP = GroupConfig(name="hosts", signals=("test",))


def history_and_next_steps():
    incident = 50 * (np.arange(SAVED_AFTER + 3) >= INCIDENT)
    series = [({"host": "a"}, noise(len(incident)) + incident), ({"host": "b"}, noise(len(incident), 1))]
    return in_blocks(frame_of(series), SAVED_AFTER)


def test_a_signal_with_every_detector_and_its_group_go_on_where_they_were(tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path, dirs_exist_ok=True)
    with closing(Store(tmp_path)) as store:
        saved_signal, saved_group = store.load("signal/test"), store.load("group/hosts")
    pipeline = pipeline_of(query="rate(x[1m])", detectors=DETECTORS)
    group = GroupPipeline(GROUP, {"test": pipeline.signal})
    assert not signal_lineage(pipeline.signal, Shard()).objection(saved_signal)
    assert not group_lineage(GROUP, [pipeline.signal], Shard()).objection(saved_group)
    assert pipeline.restore(saved_signal)
    assert group.restore(saved_group)
    assert pipeline.position == group.position == MONDAY + 60 * (SAVED_AFTER - 1)
    assert snapshot_of(pipeline).open_episodes == len(DETECTORS)

    _, next_steps = history_and_next_steps()
    (outcome,) = pipeline.advance(next_steps)
    for detector, scores in outcome.scores.items():
        assert (scores.score[0] > 1).all() and (scores.score[1] <= 1).all(), detector
        np.testing.assert_allclose(scores.expected, 50, atol=3)
    assert gauge(pipeline, "anomaly_episode_start_timestamp_seconds", "host") == {"a": MONDAY + 60 * INCIDENT}
    assert np.isfinite(group.advance({"test": outcome}).score).all()
