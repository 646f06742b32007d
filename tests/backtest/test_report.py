"""report.html in a real browser."""

import re

import pytest

from tests.backtest.runs import FAULT, HOSTILE, fleet, results, save, time_of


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
    return [float(text) for text in browser.locator(".sweep").first.locator("td + td").all_inner_texts()]


def test_the_worst_comes_first_and_names_stay_text(tmp_path, browser, report):
    (tmp_path / "incidents.csv").write_text(f"start,end\n{time_of(FAULT)},{time_of(FAULT + 2)}")
    data = fleet(HOSTILE, "b", "c", "d")[["b", "c", HOSTILE, "d"]]
    data.iloc[FAULT + 100 :, 2] = None
    episodes = report(data, "--group", "--incidents", tmp_path / "incidents.csv")["episodes.csv"]
    assert browser.title() == "Backtest of <b>cpu"
    assert browser.locator("img, script, h1 b").count() == 0
    group, worst = browser.locator(".panel").all()[:2]
    assert group.locator(".members code").first.inner_text() == HOSTILE
    assert worst.locator("h3").inner_text() == HOSTILE
    assert re.search(r"(Rose to|reaching) 1[45]\d(\.\d)? where [45]\d(\.\d)? was expected", worst.inner_text())
    for part in ("line", "reference", "band", "marks"):
        assert worst.locator(f"path.{part}").first.bounding_box()["width"] > 0
    assert browser.locator("#accuracy tr").nth(1).inner_text().split()[:3] == ["auto", "1", "1"]

    days = float(browser.locator("tr", has_text="<b>cpu").filter(has_text="auto").locator("td").nth(4).inner_text())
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
    assert card.locator("path.line, path.reference").count() == 2


@pytest.mark.parametrize(("series", "steps"), [(500, 200), (1, 200_000)])
def test_the_size_does_not_grow_with_the_data(tmp_path, browser, report, series, steps):
    report(fleet(*range(series), steps=steps))
    assert browser.locator(".panel").count() == min(series, 20)
    assert (tmp_path / "out" / "report.html").stat().st_size < 50_000 * min(series, 20)
