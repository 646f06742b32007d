"""report.html in a real browser."""

import re

import numpy as np
import pytest

from exporter.pages.render import scripts
from tests.backtest.runs import FAULT, HOSTILE, backtest, fleet, results, save, time_of
from tests.pages.plots import LINE, SHADE, drawn, overflows


@pytest.fixture
def report(tmp_path, browser):
    def show(data, *flags):
        tables = results(tmp_path / "out", save(data, tmp_path / "<b>cpu.csv"), *flags)
        fetched = []
        browser.on("request", lambda request: fetched.append(request.url))
        browser.goto((tmp_path / "out" / "report.html").as_uri())
        assert len(set(fetched)) == 1
        return tables

    return show


def rates_of(browser):
    return [float(text) for text in browser.locator(".sweep").first.locator("td:nth-child(2)").all_inner_texts()]


def test_the_worst_comes_first_and_names_stay_text(tmp_path, browser, report):
    (tmp_path / "incidents.csv").write_text(f"start,end\n{time_of(FAULT)},{time_of(FAULT + 2)}")
    data = fleet(HOSTILE, "b", "c", "d")[["b", "c", HOSTILE, "d"]]
    data.iloc[FAULT + 100 :, 2] = None
    episodes = report(data, "--group", "--incidents", tmp_path / "incidents.csv")["episodes.csv"]
    assert browser.title() == "Backtest of <b>cpu"
    assert browser.locator("img, main script, h1 b").count() == 0
    group, worst = browser.locator(".panel").all()[:2]
    assert group.locator(".members code").first.inner_text() == HOSTILE
    assert worst.locator("h3").inner_text() == HOSTILE
    assert re.search(r"(Rose to|reaching) 1[45]\d(\.\d)? where [45]\d(\.\d)? was expected", worst.inner_text())
    assert drawn(worst, LINE).bounding_box()["width"] > 500 and drawn(worst, SHADE).bounding_box()["width"] > 0
    assert browser.locator("#accuracy tr").nth(1).inner_text().split()[:3] == ["auto", "1", "1"]

    days = float(browser.locator("#scored tr").filter(has_text="auto").locator("td").nth(4).inner_text())
    assert rates_of(browser)[4] == pytest.approx(7 * (episodes.detector == "auto").sum() / days, rel=0.05)


def test_a_higher_sensitivity_is_said_to_raise_the_alert_that_was_missed(browser, report):
    data = fleet("a")[: FAULT + 1]
    data.iloc[FAULT] = 58
    peak = report(data)["<b>cpu.csv"].score.max()
    assert report(data, "--sensitivity", 0.9 / peak)["episodes.csv"].empty
    assert [rate > 0 for rate in rates_of(browser)] == [False] * 5 + [True] * 2


def test_training_losses(browser, report):
    report(fleet("a", "b"), "--detector", "cnn")
    card = browser.locator(".training")
    assert "in validation" in card.inner_text()
    assert drawn(card, LINE) and card.locator(LINE).count() == 2


@pytest.mark.parametrize(("series", "steps"), [(500, 200), (1, 200_000)])
def test_the_size_does_not_grow_with_the_data(tmp_path, browser, report, series, steps):
    report(fleet(*range(series), steps=steps))
    assert browser.locator(".panel").count() == min(series, 20)
    assert (tmp_path / "out" / "report.html").stat().st_size - scripts()["plotly.js"].stat().st_size < 70_000 * min(
        series, 20
    )


def test_each_known_incident_is_caught_missed_or_not_scored_and_rates_are_for_all_files(tmp_path, browser):
    data, long_name = fleet("value"), "a_very_long_name" * 8
    data.iloc[800] += 100
    files = [save(data, tmp_path / f"{name}.csv") for name in ("one", long_name)]
    files.append(save(data[:20], tmp_path / "short.csv"))
    (tmp_path / "bad.csv").write_text("nothing")
    rows = [("one", FAULT), ("one", 600), (long_name, FAULT), ("one", -500)]
    (known := tmp_path / "known.csv").write_text(
        "file,start,end\n" + "".join(f"{name},{time_of(at)},{time_of(at + 2)}\n" for name, at in rows)
    )
    flags = "--incidents", known, "--detector=auto", "--detector=sarimax", "--output", tmp_path / "out"
    assert backtest(*files, tmp_path / "bad.csv", *flags) == 2
    browser.set_viewport_size({"width": 390, "height": 800})
    browser.goto((tmp_path / "out/report.html").as_uri())
    told = browser.locator(".known .badge").all_inner_texts()
    assert told == ["missed", "caught at once", "caught at once", "not scored"]
    assert drawn(browser.locator(".known").first, SHADE) and browser.locator(".known [data-plot]").count() == 3
    assert browser.locator("#false tr", has_text="auto").count() == 2
    assert set(browser.locator(".panel h3").all_inner_texts()) == {"one", long_name, "short"}
    assert "1 of them false" in browser.locator(".panel").first.inner_text()
    assert browser.locator(".sweep").first.locator(".used td").last.inner_text() == "2 of 3"
    assert re.search(r"(?s)bad\.csv.*short, auto: 1 series had too few samples", browser.inner_text("#unscored"))
    # Half of all episodes are false, so the two rates must say so.
    weekly, _ = map(float, browser.locator(".rate b").all_inner_texts())
    assert float(browser.locator("#accuracy tr").nth(1).inner_text().split()[-1]) == pytest.approx(weekly / 2, abs=0.1)
    assert not overflows(browser) and browser.locator(".panel h3").first.bounding_box()["height"] < 100


@pytest.mark.parametrize("lasts", [8, 1])
def test_a_setting_is_recommended_only_if_it_gains_on_other_periods(tmp_path, capsys, lasts):
    data, random = fleet("a", steps=9000), np.random.default_rng(0)
    starts = 400 + 280 * np.arange(30) + random.integers(0, 200, 30)
    for number, start in enumerate(starts):
        data.iloc[start : start + (lasts if number % 2 else 1)] += 60 * 1.15**number
    rows = "".join(f"real,{time_of(at)},{time_of(at + lasts)}\n" for at in starts[1::2])
    (known := tmp_path / "known.csv").write_text(f"verdict,start,end\n{rows}normal,{time_of(FAULT)},{time_of(FAULT)}")
    results(tmp_path / "out", save(data, tmp_path / "a.csv"), "--incidents", known, "--no-report")
    ((now, tuned, advice),) = re.findall(r"a +auto +15 +(\S+) +(\S+) +(.*)", capsys.readouterr().out.split("F1 now")[1])
    assert (advice.rpartition(", ")[2], float(tuned) > float(now) + 0.2) == (
        ("for: 5m", True) if lasts > 1 else ("keep the settings", False)
    )
