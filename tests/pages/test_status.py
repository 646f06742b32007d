"""The status page in a real browser."""

import subprocess
import sys
import time

import numpy as np

from detectors.contract import Kind
from exporter.engine.results import OpenEpisode, Snapshot, Status
from exporter.web.status import render_status
from tests.backtest.runs import HOSTILE
from tests.stack import Exporter, History, Prometheus, wait_for

NOW = 1_710_460_800


def episode(labels, score, kind=Kind.SPIKE, level=50.0, members=()):
    times, expected = NOW - 60 * np.arange(48)[::-1], np.full(48, level)
    values = expected + np.r_[np.zeros(46), 40, 30]
    return OpenEpisode(
        labels, "auto", kind, NOW - 60, score, times, values, expected, expected - 5, expected + 5, list(members)
    )


def live(name, *episodes, is_group=False):
    return Status(name, is_group, "up", "cores", "live", 1, "", Snapshot(NOW, [], {"scored": 7}, 30, list(episodes)))


def test_states_errors_and_episodes(browser):
    statuses = [
        live("disk", episode({"pod": "mild"}, 2, level=5e11)),
        live("cpu", episode({"pod": HOSTILE}, 9)),
        live("api", episode({}, 5, Kind.MISSING, members=[{"pod": "gone"}]), is_group=True),
        Status("slow", False, "up", "", "warming up", 0.42, "", None),
        Status(HOSTILE, False, HOSTILE, "", "failing", 0, HOSTILE, None),
    ]
    browser.set_content(render_status(statuses, "1.0", HOSTILE, HOSTILE).decode())
    assert browser.locator("img, script").count() == 0
    assert browser.title() == "anomaly-exporter"
    assert browser.inner_text("body").count(HOSTILE) == 5
    cpu, api, disk = browser.locator("article").all_inner_texts()
    assert "<script>alert(1)</script>" in cpu
    assert "Rose to 90 cores where 50 was expected (normal: 45 to 55)." in cpu
    assert "gone missing" in api and '{pod="gone"}' in api
    assert "500,000,000,040 cores where 500,000,000,000 was expected" in disk
    assert browser.locator("article path.line").count() == 3
    assert "failing" in browser.locator("tr").nth(1).inner_text()
    assert "42%" in browser.locator("tr", has_text="slow").inner_text()
    assert "The worst 3 of 90." in browser.inner_text("body")
    assert not any(link.get_attribute("href").startswith(("/", "http")) for link in browser.locator("a").all())


def test_the_page_stays_small():
    statuses = [live(f"signal {n}", *[episode({"pod": "x" * 10_000}, n)] * 20) for n in range(100)]
    assert len(render_status(statuses, "1.0", "", "")) < 200_000


def test_a_real_episode_is_shown(tmp_path, browser):
    times = int(time.time()) // 60 * 60 + 60 * np.arange(-600, 10)
    values = np.random.default_rng(0).uniform(48, 52, len(times)) + 100 * (np.arange(len(times)) > 590)
    with (
        Prometheus(tmp_path, history=[History("heat", {"room": "<i>a"}, times, values)]) as prometheus,
        Exporter(
            tmp_path, prometheus.url, {"signals": [{"name": "heat", "query": "heat", "history": "1d"}]}
        ) as exporter,
    ):
        wait_for(lambda: exporter.metrics("anomaly_active"))
        browser.goto(exporter.url)
        assert 'room="<i>a"' in browser.inner_text("article h3")
        assert browser.locator("article path.marks").bounding_box()["width"] > 0


def test_the_page_needs_no_heavy_library():
    code = "import sys, exporter.web.status; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "jinja2" in modules and "pandas" not in modules


def test_an_episode_inside_its_band_is_explained_as_such():
    inside = episode({}, 2, Kind.SHIFT_UP)
    inside.upper[:] = 100
    assert b"Each step is in the band" in render_status([live("cpu", inside)], "", "", "")
