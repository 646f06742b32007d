"""Which troubles become incidents, which belong together, and who is suspected."""

import random

import msgspec
import numpy as np
import pytest

from exporter.backtest.incidents import IncidentRun
from exporter.incidents.cases import Case
from exporter.incidents.topology import Topology
from exporter.incidents.tracker import IncidentTracker, Unchanging
from exporter.incidents.troubles import MOST_FOLLOWED
from tests.exporter.frames import frame_of, in_blocks, noise, pipeline_of
from tests.incidents.world import SIGNALS, World, at, calls, placed

GRAPH = calls("gate>cart gate>search cart>stock cart>price stock>db price>db search>index")


@pytest.mark.parametrize(
    ("signal", "minutes", "score", "value", "opened"),
    [
        ("latency", 7, 3, 0.3, None),
        ("latency", 30, 1.2, 0.3, 7),
        ("latency", 1, 50, 0.3, None),
        ("latency", 30, 6, 0.3, 2),
        ("restarts", 11, 2, 1, None),
        ("restarts", 30, 2, 1, 12),
        ("traffic", 30, 3, 0.05, 7),
        ("traffic", 30, 3, 0.3, None),
        ("cpu", 90, 3, 0.5, None),
        ("cpu", 90, 3, 0.9, 7),
        ("locks", 90, 3, 9, None),
        ("locks", 90, 6, 9, 34),
        ("noise", 90, 9, 9, None),
    ],
)
def test_what_one_series_must_do_to_be_told(signal, minutes, score, value, opened):
    world = World()
    world.trouble(signal, 0, minutes, score, value, app="a")
    assert world.told() == ([] if opened is None else [(opened, "a")])


def test_blips_that_share_an_episode_do_not_add_up_to_its_length():
    world = World()
    world.trouble("latency", 0, 20, app="a")
    world.troubles = world.troubles[::9]
    assert world.told() == []


def test_a_cascade_reads_as_one_story():
    world = World(GRAPH)
    world.trouble("locks", 5, 30, 4, value=60, expected=5, app="db")
    for name, score in ("stock", 4), ("price", 3.5), ("cart", 3), ("gate", 2):
        world.trouble("latency", 7, 30, score, app=name)
    world.trouble("errors", 8, 30, 1.5, 0.04, 0.001, app="gate")
    (told,) = world.notifications()
    assert told.summary == (
        "Latency and errors in stock, price and 2 more since 00:07 UTC. "
        "Likeliest origin: db (locks 12 times usual, first by 2 minutes). No deployment nearby."
    )


@pytest.mark.parametrize("seed", range(30))
def test_in_any_call_graph_the_deepest_sufferer_is_first_and_a_stranger_stays_apart(seed):
    rng, names = random.Random(seed), [f"s{number}" for number in range(12)]
    callers = {name: rng.sample(names[:place], min(place, 2)) for place, name in enumerate(names)}
    edges = " ".join(f"{caller}>{name}" for name in names for caller in callers[name])
    world, origin = World(calls(f"{edges} x>y")), rng.choice(names[3:])
    hit = [origin]
    for name in hit:
        hit += [caller for caller in callers[name] if caller not in hit]
    for name in hit:
        late = rng.randrange(3) * (name != origin)
        world.trouble("latency", late, 30, rng.uniform(2, 4), rng.uniform(0.3, 0.5), app=name, namespace="n")
    world.trouble("latency", 1, 30, app="y", namespace="n")
    assert sorted(origin for _, origin in world.told()) == [origin, "y"]


@pytest.mark.parametrize(("later", "text"), [(200, "traffic down 55%"), (91, "traffic down 10%")])
def test_a_move_is_measured_against_a_prediction_that_climbs_but_not_one_that_follows_it(later, text):
    world = World()
    world.trouble("traffic", 0, 12, value=90, expected=100, app="a")
    world.troubles[6:] = [each._replace(expected=later) for each in world.troubles[6:]]
    assert text in world.notifications()[0].summary


def test_a_callee_that_nobody_watches_is_suspected():
    world = World(GRAPH)
    for name in "stock", "price", "cart":
        world.trouble("latency", 0, 30, app=name)
    (told,) = world.notifications()
    assert "Likeliest origin: db (shows nothing itself" in told.summary


def test_lost_traffic_begins_at_the_caller():
    world = World(GRAPH)
    for name in "stock", "cart", "search", "gate":
        world.trouble("traffic", 0, 30, value=0.06 if name == "gate" else 0.055, app=name)
    assert world.told() == [(5, "gate")]


@pytest.mark.parametrize(("also", "origin"), [("", "db"), ("neighbour", "node-1"), ("job", "node-1")])
def test_a_nodes_strain_is_its_guests_only_if_nothing_else_there_suffers_or_has_begun(also, origin):
    world = World([*calls("cart>db"), *placed("db@node-1 cart@node-1 mail@node-1")])
    world.trouble("cpu", 0, 30, 20, 0.99, 0.02, node="node-1")
    world.trouble("locks", 0, 30, 20, 20, 2, workload="db")
    world.trouble("latency", 0, 30, 9, workload="cart")
    if also == "neighbour":
        world.trouble("latency", 0, 30, 9, workload="mail")
    if also == "job":
        world.change("job", 0, 30, workload="backfill", node="node-1")
    assert world.told() == [(2, origin)]


def test_a_node_explains_its_workloads_however_late_they_suffer():
    machines = [{"instance": "10.0.0.1:9100", "node": "n1"}]
    world = World(GRAPH + placed("search@n1 price@n1 cart@n2") + machines)
    world.trouble("cpu", 0, 90, value=0.97, expected=0.3, instance="10.0.0.1:9100", job="node")
    world.trouble("latency", 1, 80, 1.5, 0.15, app="search")
    world.trouble("latency", 40, 40, 1.5, 0.15, app="price")
    assert world.told() == [(7, "n1")]


@pytest.mark.parametrize(
    ("series", "incidents"),
    [
        ([{"job": "a", "instance": "1"}, {"job": "a", "instance": "2"}], 1),
        ([{"job": "a"}, {"service": "a"}], 1),
        ([{"job": "a", "cluster": "eu", "env": "prod"}, {"job": "b", "cluster": "eu", "env": "prod"}], 2),
        ([{"job": "a", "cluster": "eu"}, {"job": "a", "cluster": "us"}], 2),
        ([{"queue": name} for name in "abcde"], 1),
        ([{"job": "a"}, {}], 1),
    ],
)
def test_without_a_topology_time_and_labels_decide(series, incidents):
    world = World()
    for place, labels in enumerate(series):
        world.trouble("latency", place % 2, 60, **labels)
    assert len(world.told()) == incidents


def test_shared_labels_do_not_join_faults_that_begin_far_apart():
    world = World()
    for minute in 0, 30:
        world.trouble("latency", minute, 60, job="a", instance=f"web-{minute}")
    assert world.told() == [(7, "web-0"), (37, "web-30")]


@pytest.mark.parametrize("kind", ["rollout", "scaling", "release"])
def test_a_healthy_change_is_silent(kind):
    world = World(GRAPH)
    world.change(kind, 0, workload="stock")
    for name in "stock", "cart":
        world.trouble("latency", 1, 8 if kind == "scaling" else 11, 6, app=name)
    assert world.told() == []
    world.log.clear()
    assert world.told() == [(3, "stock")]


@pytest.mark.parametrize(("signal", "score", "opened"), [("latency", 2, 12), ("errors", 6, 4)])
def test_a_bad_rollout_is_named(signal, score, opened):
    world = World(GRAPH)
    world.change("rollout", 0, workload="stock")
    world.trouble(signal, 2, 30, score, app="stock")
    assert world.told() == [(opened, "stock")]
    assert world.notifications()[0].summary.endswith("deployed 2 minutes earlier).")


@pytest.mark.parametrize(("kind", "told"), [("cron job", 0), ("job", 1)])
def test_a_scheduled_job_may_saturate_its_node_and_another_is_named(kind, told):
    world = World(placed("a@n1"))
    world.change(kind, 0, 60, workload="crunch", node="n1")
    world.trouble("cpu", 1, 62, value=0.95, node="n1")
    assert ["job crunch started 1 minute earlier" in each.summary for each in world.notifications()] == [True] * told


@pytest.mark.parametrize(
    ("kind", "began", "score", "opened"),
    [("cron job", 8, 2, None), ("cron job", 8, 4, 17), ("cron job", 0, 2, 17), ("scaling", 11, 2, 17)],
)
def test_routine_nearby_does_not_hide_a_fault(kind, began, score, opened):
    world = World(placed("a@n1"))
    world.change(kind, began, 60, workload="a" if kind == "scaling" else "crunch", node="n1")
    world.trouble("latency", 10, 50, score, app="a")
    assert world.told() == ([(opened, "a")] if opened else [])


def test_a_cordoned_node_may_go_down():
    world = World(placed("a@n1"))
    world.change("drain", 0, 60, node="n1")
    world.trouble("latency", 20, 40, 20, node="n1")
    world.trouble("cpu", 20, 40, nature="missing", node="n1")
    assert world.told() == []


def test_a_leak_is_one_incident_through_its_restarts_and_swallows_no_other_fault():
    world = World(GRAPH)
    world.change("rollout", 0, workload="cart")
    for start in 200, 560, 920:
        world.trouble("memory", start, 180, expected=7200, nature="limit", workload="cart")
        world.troubles[-1] = world.troubles[-1]._replace(expected=0)
        world.trouble("restarts", start + 180, 10, 2, workload="cart")
    world.trouble("latency", 600, 30, app="cart")
    assert world.told() == [(202, "cart"), (607, "cart")]
    assert "memory at its limit in about 2 hours, deployed 3 hours earlier" in world.notifications()[0].summary


def test_a_warning_that_turns_critical_is_told_again_under_its_name():
    world = World(placed("a@n1"))
    world.trouble("cpu", 0, 60, value=0.95, node="n1")
    world.trouble("latency", 30, 30, app="a")
    first, second = world.notifications()
    assert first.incident is second.incident and (first.opened, second.opened) == (at(7), at(37))


def test_a_fault_that_returns_is_a_new_incident_only_after_a_quiet_time():
    world = World()
    for start in 0, 25, 100:
        world.trouble("latency", start, 20, app="a")
    first, second = world.notifications()
    assert (first.incident.end, second.opened) == (at(44), at(107)) and first.incident.id != second.incident.id


def test_each_team_that_it_concerns_is_told():
    world = World()
    world.trouble("lag", 0, 30, app="a")
    world.trouble("latency", 0, 30, app="a", team="shop")
    world.trouble("latency", 0, 2, 1.1, 0.11, app="b", client="a", team="bystander")
    (told,) = world.notifications()
    assert (len(told.incident.members), told.incident.teams) == (3, [{"team": "data"}, {"team": "shop"}])


def test_a_team_whose_series_joins_late_is_told_at_once():
    world = World()
    world.trouble("latency", 0, 46, app="a")
    world.trouble("lag", 40, 6, app="a")
    assert world.notifications()[0].incident.teams == [{}, {"team": "data"}]


def test_a_tracker_goes_on_from_its_saved_cases_as_if_it_had_not_stopped():
    world, around = World(), Unchanging(Topology(GRAPH))
    for minute, name in enumerate(["stock", "cart", "gate"]):
        world.trouble("latency", 4 * minute, 30, app=name)

    def summaries(restarts):
        tracker = IncidentTracker(SIGNALS, around)
        for now in map(at, range(40)):
            if restarts:
                saved = msgspec.msgpack.decode(msgspec.msgpack.encode(list(tracker.cases)), type=list[Case])
                tracker = IncidentTracker(SIGNALS, around, saved)
            tracker.observe(now, [each for each in world.troubles if each.time == now], now)
            tracker.reword()
            yield [(case.id, case.raised, case.summary) for case in tracker.incidents]

    assert list(summaries(True)) == (unbroken := list(summaries(False))) and len(unbroken[-1]) == 1


@pytest.mark.parametrize("block", [1, 7, 1000])
def test_a_storm_is_one_incident_in_blocks_of_any_size_and_a_later_fault_is_still_heard(block):
    series = [({"job": "fleet", "instance": str(number)}, noise(400, number)) for number in range(300)]
    for _, values in series:
        values[300:] += 40
    series.append(({"job": "other"}, noise(400) + 20 * (np.arange(400) >= 350)))
    pipeline = pipeline_of()
    run = IncidentRun({"test": pipeline.signal}, Unchanging(Topology()))
    for frame in in_blocks(frame_of(series), block):
        for outcome in pipeline.advance(frame):
            run.offer("test", outcome)
    storm, other = run.finish()
    assert storm.opened == at(302) and "at least" in storm.summary
    assert len(storm.incident.members) < 3 * MOST_FOLLOWED
    assert other.suspects == ["other"] and at(350) < other.opened < at(360)


def test_a_missing_series_is_told_once():
    series = [({"instance": name}, noise(600)) for name in "ab"]
    series[0][1][200:] = np.nan
    pipeline = pipeline_of()
    run = IncidentRun({"test": pipeline.signal}, Unchanging(Topology()))
    for outcome in pipeline.advance(frame_of(series)):
        run.offer("test", outcome)
    (told,) = run.finish()
    assert (told.opened, told.incident.end) == (at(204), at(259))
    assert told.summary.startswith("Missing data in a since 03:20 UTC.")
