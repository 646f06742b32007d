"""State saved in each format must open, whole, in every later release. Never write these files again."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from exporter.config.groups import GroupConfig
from exporter.config.source import load_config
from exporter.engine.gauges import snapshot_of
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.live.lineage import group_lineage, signal_lineage
from exporter.source.shards import Shard
from exporter.storage import Store
from tests.exporter.frames import MONDAY, frame_of, gauge, in_blocks, noise, open_episodes, pipeline_of
from tests.exporter.storage import estate
from training.groups.watch import Watch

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
    saved_values = next(history_and_next_steps()).values[0, INCIDENT:]
    for each in open_episodes(snapshot_of(pipeline)):
        assert f" {saved_values.max():.0f} where" in each["episode"].why

    _, next_steps = history_and_next_steps()
    (outcome,) = pipeline.advance(next_steps)
    for detector, scores in outcome.scores.items():
        assert (scores.score[0] > 1).all() and (scores.score[1] <= 1).all(), detector
        np.testing.assert_allclose(scores.expected, 50, atol=3)
    assert gauge(pipeline, "anomaly_episode_start_timestamp_seconds", "host") == {"a": MONDAY + 60 * INCIDENT}
    assert np.isfinite(group.advance({"test": outcome}).score).all()


@pytest.fixture(params=["format-1", "format-2"])
def pipeline(request, tmp_path):
    """Weeks of learning by an earlier release, with no history to read."""
    shutil.copytree(Path(__file__).parent / request.param, tmp_path, dirs_exist_ok=True)
    with closing(Store(tmp_path)) as store:
        saved = store.load("signal/weeks")
    pipeline = pipeline_of(**estate.OPTIONS)
    assert not signal_lineage(pipeline.signal, Shard()).objection(saved)
    assert pipeline.restore(saved)
    return pipeline


def by_kind(pipeline, frame, line="score"):
    (outcome,) = pipeline.advance(frame)
    rows = enumerate(getattr(outcome.scores["auto"], line))
    return {outcome.roster.labels(row)["kind_of"]: figures for row, figures in rows}


def test_scores_go_on_at_once_with_no_burst_of_alerts(pipeline):
    assert gauge(pipeline, "anomaly_active", "kind_of") == {"outage": 1}
    scores = by_kind(pipeline, estate.future())
    assert np.isfinite(scores.pop("newborn")[60:]).all()
    assert np.isfinite(list(scores.values())).all()
    assert list(np.flatnonzero(scores.pop("outage") > 1)) == list(range(estate.HOUR))
    assert {name for name, figures in scores.items() if (figures > 1).any()} == set()


def test_profiles_carry_over(pipeline):
    future = estate.future()
    expected = by_kind(pipeline, future, "expected")
    for name, job in ("daily job", future.values[2] > 30), ("weekly job", future.values[3] > 30):
        assert np.median(expected[name][job][:6]) > 40


def test_an_incident_at_the_first_step_is_found(pipeline):
    frame, *_ = in_blocks(estate.future(), 1)
    frame.values[:] += np.array([15, 40, 20, 20, 2, 0.05, 1e8, 100, 1, 20, 0, 0])[:, None]
    missed = {name for name, scores in by_kind(pipeline, frame).items() if not scores[0] > 1}
    assert missed == {"newborn"}


def test_what_was_upgraded_is_saved_and_opened_unchanged(pipeline, tmp_path):
    successor = pipeline_of(**estate.OPTIONS)
    with closing(Store(tmp_path)) as store:
        store.save("signal/weeks", pipeline.export())
        assert successor.restore(store.load("signal/weeks"))
    np.testing.assert_equal(by_kind(successor, estate.future()), by_kind(pipeline, estate.future()))


@pytest.fixture
def fleet(tmp_path):
    """Days of learning by the first release, saved while one member was frozen."""
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path, dirs_exist_ok=True)
    watch = Watch(**estate.FLEET_OPTIONS)
    with closing(Store(tmp_path)) as store:
        assert watch.series.restore(store.load("signal/load")) and watch.group.restore(store.load("group/fleet"))
    return watch


def test_a_group_goes_on_with_its_episode_and_no_burst_of_alerts(fleet):
    (card,) = (each["episode"] for each in open_episodes(fleet.group.snapshot()))
    assert (card.kind, card.members, card.unnamed) == ("diverged", ['load{member="0"}'], 0)
    result = fleet.run(estate.fleet()[:, estate.FLEET_SAVED_AFTER :])
    assert np.isfinite(result.score).all() and result.entropy[0] == 0
    assert result.members[:10] == [[0]] * 10 and not any(result.members[30:])


@pytest.mark.parametrize("members", [[3], [1, 2, 3, 4, 5]])
def test_a_group_finds_an_incident_soon_after_the_upgrade(fleet, members):
    values = estate.fleet()[:, estate.FLEET_SAVED_AFTER :][:, :70]
    values[members, 50:] += 30
    assert fleet.run(values).members[-1][0] in members


def test_the_kubernetes_preset_keeps_what_it_learned_under_its_first_pattern():
    signal = load_config(None).signals["kubernetes_cpu"]
    first = """sum by (cluster, namespace, workload) (label_replace(
  max by (cluster, namespace, pod, container) \
(rate(container_cpu_usage_seconds_total{container!="",container!="POD"}[5m])),
  "workload", "$1", "pod", "(.+?)(?:(?:-[b-df-hj-np-tv-xz0-9]{6,10})?-[b-df-hj-np-tv-xz0-9]{5,15}|-[0-9]+)?"))"""
    assert signal_lineage(signal, Shard()).settings["query"] == first
