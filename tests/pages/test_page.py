"""The exporter's page and API, in a real browser, on a Prometheus that holds three days and does not scrape it."""

import json
import re
import subprocess
import sys
import time
from datetime import UTC, datetime
from urllib.parse import urlencode

import numpy as np
import pytest
import yaml

from exporter.config.source import load_config
from exporter.investigate.narrowing import narrowed
from tests.backtest.runs import HOSTILE
from tests.exporter.live import learned
from tests.pages.plots import LINE, SHADE, drawn, overflows, select
from tests.stack import Exporter, History, Prometheus, free_port, wait_for

NOW = int(time.time()) // 60 * 60
TIMES = NOW + 60 * np.arange(-3 * 1440, 300)
BIG, SMALL, ONGOING = NOW - 100_020, NOW - 40_020, NOW - 600
ROOMS = {"hall": 0, "attic": 1, HOSTILE: 2, "gone": 3}
SIGNALS = [
    {"name": "heat", "query": "heat", "history": "2d", "forecast": ["1h"], "unit": "°C"},
    {"name": "share", "query": "heat / on () group_left () sum(heat)", "history": "3h"},
    {"name": "typo", "query": "haet"},
    {"name": HOSTILE, "query": "rate(heat)"},
]
CONFIG = {"signals": SIGNALS, "groups": [{"name": "both", "signals": ["heat", HOSTILE]}]}


def heat(room):
    values = np.random.default_rng(ROOMS[room]).uniform(48, 52, len(TIMES)).round(3)
    if room == "hall":
        values += 100 * (abs(TIMES - BIG) < 200) + 9 * (abs(TIMES - SMALL) < 100)
    return values + 300 * (TIMES >= ONGOING) * (room == HOSTILE)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    known = {room: (NOW - 1200 if room == "gone" else np.inf) > TIMES for room in ROOMS}
    history = [History("heat", {"room": room}, TIMES[known[room]], heat(room)[known[room]]) for room in ROOMS]
    history.append(History("secret", {"job": "other"}, TIMES, 1 + 20.5 * (abs(TIMES - BIG) < 200)))
    with Prometheus(folder, history=history) as prometheus, Exporter(folder, prometheus.url, CONFIG) as exporter:
        wait_for(lambda: exporter.log.count("history is learned") and exporter.metrics("anomaly_active", signal="heat"))
        yield prometheus, exporter


def at(exporter, view, room=None, **parameters):
    labels = {"signal": "heat", "labels": json.dumps({"__name__": "heat", "room": room})} if room else {}
    return f"{exporter.url}/{view}?{urlencode(labels | parameters)}"


def api(exporter, view, room=None, **parameters):
    def done():
        reply = exporter.session.get(at(exporter, f"api/{view}", room, **parameters))
        return reply.status_code != 202 and reply.json()

    return wait_for(done)


def test_the_first_page_tells_each_problem_once_and_labels_stay_text(stack, browser):
    browser.set_viewport_size({"width": 390, "height": 800})
    browser.goto(stack[1].url)
    empty, refused = sorted(browser.locator(".problem").all_inner_texts(), reverse=True)
    assert "returns no data. Check the spelling" in empty and empty.endswith("1 signal: typo")
    assert "refuses the query" in refused and "expected type range vector" in refused and refused.endswith(HOSTILE)
    assert re.search(r"waiting\s+for <img", browser.inner_text("#groups"))
    assert re.search(r"(Rose to|reaching) 35\d °C where", browser.inner_text("#episodes"))
    assert "<script>alert(1)" in browser.inner_text("#episodes") and "hall" in browser.inner_text("#closed")
    assert not any(link.get_attribute("href").startswith(("/", "http")) for link in browser.locator("a").all())
    for link in ("#episodes h3 a", "text=Try a setting"):
        assert not browser.locator("main img, main script").count() and not overflows(browser)
        browser.click(link)
    assert browser.title() == "Try a setting on heat"


def test_a_dead_prometheus_is_one_problem_and_a_refresh_keeps_focus_and_scroll(tmp_path, browser):
    config = {"signals": [{"name": f"s{n}", "query": f"m{n}"} for n in range(18)]}
    with Exporter(tmp_path, f"http://127.0.0.1:{free_port()}", config) as exporter:
        wait_for(lambda: "18 signals" in exporter.get("/").text)
        browser.goto(exporter.url)
        assert browser.inner_text("body").lower().count("connection refused") == 1
        assert "Prometheus cannot be reached. Check" in browser.inner_text(".problem")
        browser.focus("#signals a:has-text('s16')")
        scrolled = browser.evaluate("scrollY")
        config["signals"][0]["query"] = "changed"
        exporter.write_config(config)
        browser.wait_for_selector("#signals :text('changed')")
        assert browser.evaluate("[document.activeElement.textContent, scrollY]") == ["s16", scrolled] and scrolled
        assert exporter.get("/api/series?signal=s1").status_code == 502
    browser.wait_for_selector("#notice:has-text('does not answer')")


def test_search_finds_calm_and_missing_series_as_one_types(stack, browser):
    def rooms(**parameters):
        return [each["labels"]["room"] for each in api(stack[1], "search", signal="heat", **parameters)["series"]]

    assert rooms()[0] == HOSTILE and rooms(sort="name") == [HOSTILE, "attic", "gone", "hall"]
    assert rooms(sort="name", offset=1, limit=2) == ["attic", "gone"] and rooms(state="missing") == ["gone"]
    assert rooms(q="HEAT room=at") == ["attic"] and rooms(q='room="at"') == [] and rooms(q='onerror="doc') == []
    assert rooms(q="界") == rooms(q=f"room={json.dumps(HOSTILE, ensure_ascii=False)}") == [HOSTILE]
    browser.goto(f"{stack[1].url}/search")
    browser.keyboard.type("signal=heat gone")
    browser.wait_for_selector("#found :text('1 match')")
    browser.reload()
    browser.click("#found td a")
    assert drawn(browser, LINE) and browser.inner_text(".badge") == "missing"


def test_a_series_has_its_exact_values_and_a_replay_that_agrees_with_the_exporter(stack):
    found = api(stack[1], "series", "hall", start=NOW - 2 * 86400, end=NOW - 120)
    times, lines = found["plot"]["times"], found["plot"]["lines"]
    assert lines["value"] == heat("hall")[np.isin(TIMES, times)].tolist() and len(times) == 2 * 1440 - 1
    assert [each["episode"]["start"] for each in found["episodes"]] == [SMALL - 60, BIG - 180]
    assert lines["1h"][-1] == pytest.approx(50, abs=2) and "worked out again" in found["note"]
    assert lines["upper"][-1] == pytest.approx(stack[1].value("anomaly_upper", signal="heat", room="hall"), abs=1.5)
    share = api(stack[1], "series", signal="share", labels='{"room":"attic"}', start="1h", end=NOW - 3600)
    assert share["plot"]["lines"]["value"][-1] == pytest.approx(0.25, abs=0.02)


def test_a_plot_zooms_shows_a_point_exactly_and_has_an_address(stack, browser):
    browser.context.new_cdp_session(browser).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    browser.goto(at(stack[1], "series", "hall", start=BIG - 6000, end=BIG + 6000))
    assert drawn(browser, SHADE)
    browser.wait_for_selector("article.episode")
    select(browser, 0.25, 0.5)
    start, end = map(int, re.search(r"zoom=(\d+)-(\d+)", browser.url).groups())
    assert (start, end) == (pytest.approx(BIG - 2100, abs=60), pytest.approx(BIG + 1800, abs=60))
    for zone, offset in ("utc", 0), ("local", 19_800):
        browser.select_option("#zone", zone)
        browser.reload()
        box = drawn(browser, ".nsewdrag").bounding_box()
        browser.mouse.move(box["x"] + box["width"] * (BIG - start) / (end - start), box["y"] + 40)
        told = browser.wait_for_selector(".hoverlayer .legend").text_content()
        assert f"{datetime.fromtimestamp(BIG + offset, UTC):%F %T}" in told
        assert f"value : {heat('hall')[TIMES == BIG][0]:.12g}" in told
        assert browser.inner_text("article time") == f"{datetime.fromtimestamp(BIG - 180 + offset, UTC):%F %R}"
    assert "--web.enable-explain" in browser.inner_text("[data-selection]")


@pytest.mark.parametrize("room", ["hall", None])
def test_a_setting_shows_which_episodes_go_and_gives_yaml_that_loads(stack, browser, tmp_path, room):
    browser.goto(at(stack[1], "try", room, signal="heat", start="2d"))
    browser.fill("[name='min_deviation.absolute']", "20")
    browser.click("button:text('Try')")
    text = browser.inner_text("#yaml")
    fates = [each.inner_text() for each in browser.locator("article", has_text="hall").locator("h3 .badge").all()]
    assert fates == ["goes", "stays"] and ("2 episodes now, and 1 with" in browser.inner_text("h2")) == bool(room)
    (tmp_path / "c.yml").write_text(yaml.safe_dump({"signals": SIGNALS[:1]}) + text)
    signal = load_config(tmp_path / "c.yml").signals["heat"]
    assert [each.min_deviation.absolute for each in signal.variants] == ([0, 20] if room else [20])


def test_a_hostile_label_survives_in_the_yaml(stack):
    result = api(stack[1], "try", HOSTILE, sensitivity="0.001", start="1h")["result"]
    assert (result["before"], result["after"]) == (1, 0)
    assert json.loads(yaml.safe_load(result["yaml"])["overrides"][0]["match"].removeprefix("room=")) == HOSTILE


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("series?signal=secret", 404, "no signal is named 'secret'"),
        ("series?signal=heat&labels=[1]", 400, "labels: must be a JSON object"),
        ("series?signal=heat&start=soon", 400, "start: 'soon' is neither"),
        ("series?signal=heat&start=5y", 400, "the limit is 250,000"),
        ("series?signal=heat&start=1h&detector=cnn", 400, "detector: 'cnn' is not one of auto"),
        ("search?limit=-1", 400, "limit: must be a whole number"),
        ("try?signal=heat&for=5", 400, "for: '5' is not a duration"),
        ("try?signal=heat&sensitivity=0", 400, "sensitivity: "),
        ("incident?id=i0", 404, "no incident is named"),
        ("explain", 403, "--web.enable-explain"),
    ],
)
def test_bad_requests_are_named(stack, path, status, message):
    reply, page = stack[1].get(f"/api/{path}"), stack[1].get(f"/{path}")
    assert reply.status_code == page.status_code == status and message in reply.json()["error"]


def test_by_default_nothing_is_written_and_no_other_metric_is_read(stack):
    for method, path in ("POST", "verdicts"), ("DELETE", "verdicts"), ("POST", "explain"):
        assert stack[1].session.request(method, f"{stack[1].url}/api/{path}", json={}).status_code == 403
    for labels in {"__name__": "secret", "job": "other"}, {"room": '"} or secret or heat{a="'}, {'a="b"} or x{c': "d"}:
        assert api(stack[1], "series", signal="heat", labels=json.dumps(labels), end=NOW - 120)["plot"] is None


def test_explain_takes_the_selected_period_and_refuses_other_sites(stack, browser, tmp_path):
    flags = ["--web.enable-explain", "--web.host-name=oncall.example.com"]
    with Exporter(tmp_path, stack[0].url, {"signals": SIGNALS[:1]}, flags=flags) as exporter:
        learned(exporter)
        browser.goto(at(exporter, "series", "hall", start=BIG - 3600, end=BIG + 3600))
        browser.wait_for_selector("article.episode")
        select(browser, 0.3, 0.5)
        browser.click("button:text('Explain')")
        assert browser.wait_for_selector("article:has-text('secret 22 times usual')") and drawn(browser, LINE)

        def status(**headers):
            headers = {name.replace("_", "-"): text for name, text in headers.items()}
            return exporter.session.post(
                f"{exporter.url}/api/explain", json={"start": "9d"}, headers=headers
            ).status_code

        assert status() == status(Origin=exporter.url) == status(Host="oncall.example.com") == 400
        assert status(Origin="http://localhost:1") == status(Origin="null") == status(Sec_Fetch_Site="same-site") == 403
        assert status(Host="other.example.com") == 403 and status(Content_Type="text/plain") == 415
        assert exporter.get("/api/explain?start=1h").json()["findings"] is None


@pytest.mark.parametrize(
    ("query", "matched"),
    [
        ("sum by (a, b) (rate(x[5m])) / sum by (a, b) (y)", "ab"),
        ("x * on (a) group_left (b) y", "a"),
        ("x / ignoring (a) group_left y", "b"),
        ('label_replace(x, "a", "$1", "c", "(.*)")', "b"),
        ("x / scalar(sum(x))", ""),
        ("topk(3, x)", ""),
    ],
)
def test_a_query_is_narrowed_only_by_labels_that_change_no_value(query, matched):
    assert "".join(sorted(set(re.findall(r"(\w)=~", narrowed(query, [{"a": "1", "b": "2"}]))))) == matched


def test_the_page_needs_no_heavy_library():
    code = "import sys, exporter.web.site; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "jinja2" in modules and not {"pandas", "plotly"} & set(modules)
