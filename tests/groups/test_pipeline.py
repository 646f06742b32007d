import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.fleets import balanced
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.groups.pipeline import GroupPipeline, size_problem
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of
from tests.exporter.frames import MONDAY, open_episodes
from training.groups.watch import Watch


def eventful(members=12, steps=700):
    values = balanced(np.random.default_rng(0), members, steps, 60)
    values[0, 300:330], values[1, 380:400], values[2, :250] = np.nan, 40, np.nan
    values[3, 450:520] *= 1.5
    values[:, 540:550] = values[4:7, 600:] = np.nan
    return values


def joined(results):
    return (
        np.concatenate([result.entropy for result in results]),
        np.concatenate([result.score for result in results]),
        [members for result in results for members in result.members],
    )


def gauges(pipeline):
    """{(gauge, sorted label values): value}"""
    return {
        (column.gauge, *sorted((sheet.roster.labels(row) | sheet.labels | column.labels).values())): column.values[row]
        for sheet in pipeline.snapshot().sheets
        for column in sheet.columns
        for row in np.flatnonzero(~np.isnan(column.values))
    }


@pytest.mark.parametrize("options", [{}, {"method": "article"}, {"query": "rate(x[5m])"}])
@pytest.mark.parametrize("members", [12, 220])
def test_blocks_restarts_and_order_change_nothing(members, options):
    values = eventful(members)
    whole = Watch(**options).run(values)
    assert {0, 1, 3} <= {named[0] for named in whole.members if named}

    rng, watch, results = np.random.default_rng(0), Watch(**options), []
    for piece in np.split(values, sorted({*rng.integers(1, 700, 40), *range(305, 312)}), axis=1):
        rows = rng.permutation(np.flatnonzero(np.isfinite(piece).any(axis=1)))
        results.append(watch.run(piece[rows], [key_of({"member": str(row)}) for row in rows]))
        before, saved = gauges(watch.group), {name: array.copy() for name, array in watch.group.export().items()}
        assert not any(array.dtype.hasobject for array in saved.values())
        watch.group = GroupPipeline(watch.config, {"load": watch.signal})
        assert watch.group.restore(saved) and gauges(watch.group) == before
    np.testing.assert_equal(joined(results), joined([whole]))


def test_what_was_learned_outlives_only_settings_that_keep_its_meaning():
    watch = Watch()
    watch.run(eventful())
    saved = watch.group.export()
    assert Watch(sensitivity=3, keep_firing_for="1h", labels={"team": "a"}, scales=False).group.restore(saved)
    for options in [{"window": 60}, {"min_correlation": 0.8}, {"by": ["job"]}, {"method": "article"}, {"step": 30}]:
        assert not Watch(**options).group.restore(saved)
    assert not Watch().group.restore({})


def test_groups_do_not_affect_one_another():
    ours, theirs = eventful(), np.random.default_rng(1).normal(size=(5, 700))
    keys = [key_of({"job": "a" if row < 12 else "b", "member": str(row)}) for row in range(17)]
    together = Watch(by=["job"]).run(np.vstack([ours, theirs]), keys)
    np.testing.assert_equal(joined([together]), joined([Watch(by=["job"]).run(ours, keys[:12])]))


def test_memory_is_flat_under_churn():
    watch, rng, sizes = Watch(by=["job"]), np.random.default_rng(0), []
    for turn in range(40):
        keys = [key_of({"job": f"{turn}-{row % 2}", "member": str(row)}) for row in range(10)]
        watch.advance(rng.normal(size=(10, 30)), keys)
        sizes.append(sum(array.nbytes for array in watch.group.export().values()))
    assert sizes[-1] < 1.01 * sizes[15]
    assert gauges(watch.group)["anomaly_group_members", "39-0", "fleet", "live"] == 5


def test_a_group_over_the_limit_is_refused_alone_and_only_while_it_is():
    watch, values = Watch(by=["job"], max_members=5), np.random.default_rng(0).normal(size=(10, 300))
    keys = [key_of({"job": "big" if row < 7 else "small", "member": str(row)}) for row in range(10)]
    watch.advance(values[:, :150], keys)
    assert """for {"job":"big"} has 7 members, and max_members is 5""" in watch.group.problem
    assert size_problem(watch.config, keys) == watch.group.problem and not size_problem(watch.config, keys[2:])
    assert watch.group.snapshot().counts == {"scored": 1, "learning": 0, "silent": 0, "refused": 1}
    watch.advance(values[3:, 150:], keys[3:])
    assert not watch.group.problem and watch.group.snapshot().counts["scored"] == 2


def machines(values, **options):
    """Runs values by signal, machine and step through groups of one machine each."""
    signals = {name: SignalConfig(name=name, query=name, **options) for name in ("cpu", "disk", "load")}
    pipeline = GroupPipeline(GroupConfig(name="machine", signals=tuple(signals), by=("instance",)), signals)
    keys = [key_of({"instance": f"host{row}"}) for row in range(values.shape[1])]
    times = MONDAY + 60 * np.arange(values.shape[2])
    outcomes = {}
    for (name, signal), matrix in zip(signals.items(), values, strict=True):
        (outcomes[name],) = SignalPipeline(signal).advance(Frame(keys, times, matrix, np.isfinite(matrix)))
    pipeline.advance(outcomes)
    return pipeline


@pytest.mark.parametrize("hosts", [1, 3])
def test_gauges_of_a_machine_that_lacks_a_signal(hosts):
    values = np.random.default_rng(0).normal(size=(3, hosts, 300))
    values[1, 0, 280:], values[2, 0] = np.nan, 0
    pipeline = machines(values)
    found = {key: value for key, value in gauges(pipeline).items() if "host0" in key}
    assert found.pop(("anomaly_group_score", "host0", "machine")) > 1
    assert found == {
        ("anomaly_group_entropy", "host0", "machine"): 0,
        ("anomaly_group_active", "host0", "machine"): 1,
        ("anomaly_group_responsible_members", "host0", "machine"): 1,
        ("anomaly_group_episode_start_timestamp_seconds", "host0", "machine", "missing"): MONDAY + 60 * 287,
        ("anomaly_group_members", "host0", "live", "machine"): 1,
        ("anomaly_group_members", "host0", "idle", "machine"): 1,
        ("anomaly_group_members", "flat", "host0", "machine"): 0,
        ("anomaly_group_members", "host0", "machine", "missing"): 1,
        ("anomaly_group_contribution", "disk", "host0", "machine"): 1,
    }
    (card,) = (each["episode"] for each in open_episodes(pipeline.snapshot()))
    assert card.members == ['disk{instance="host0"}'] and card.why.endswith("Entropy was 0 bits.")


@pytest.mark.parametrize(
    ("hosts", "options"),
    [
        (slice(None), {}),
        (0, {"missing": "ignore"}),
        (0, {"exclude": [{"start": "2024-01-01T04:35:00Z", "end": "2024-01-02T00:00:00Z"}]}),
    ],
)
def test_silence_that_is_no_fault_of_a_machine(hosts, options):
    values = np.random.default_rng(0).normal(size=(3, 3, 300))
    values[1, hosts, 280:] = np.nan
    assert machines(values, **options).snapshot().open_episodes == 0


def test_a_series_that_is_absent_when_zero_is_never_missing():
    values = np.random.default_rng(0).poisson(0.3, size=(3, 2, 300)).astype(float)
    values[values == 0] = np.nan
    pipeline = machines(values, missing="zero")
    assert pipeline.snapshot().counts == {"scored": 2, "learning": 0, "silent": 0, "refused": 0}
    assert gauges(pipeline)["anomaly_group_members", "host0", "machine", "missing"] == 0


@pytest.mark.parametrize(
    ("query", "steps"),
    [("x", 0), ("rate(x[5m])", 5), ("a[1m30s:10s] / b[ 1m ]", 2), ("x[1h]", 10), ('x{a=~"[05]"}', 0)],
)
def test_the_range_of_a_query(query, steps):
    watch = Watch(query=query)
    assert watch.config.options([watch.signal]).fade_steps == steps


@pytest.mark.parametrize("options", [{"window": 2}, {"min_correlation": 1}, {"method": "x"}, {"by": ["a", "a"]}])
def test_bad_options(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        Watch(**options)
