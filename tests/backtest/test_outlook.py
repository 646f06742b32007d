"""Forecasts and limits in backtests of files."""

import numpy as np
import pandas as pd
import pytest

from tests.backtest.runs import HOSTILE, STEP, backtest, fleet, results, save, time_of
from tests.pages.plots import BAND, drawn


def test_forecasts_are_written_judged_and_drawn(tmp_path, capsys, browser):
    data = fleet("a", HOSTILE, steps=3000) + 20 * np.sin(2 * np.pi * np.arange(3000) / 288)[:, None]
    data.iloc[2000:2010, 1] = np.nan
    flags = "--forecast", "60m", "--forecast", "16h"
    table = results(tmp_path / "out", save(data, tmp_path / "cpu.csv"), *flags)["cpu.forecast.csv"]
    assert list(table.columns) == ["timestamp", "series", "horizon", "forecast", "lower", "upper"]
    assert table.timestamp.is_monotonic_increasing and len(table) == 4 * len(data)

    printed = {cells[1]: cells for line in capsys.readouterr().out.splitlines() if len(cells := line.split()) == 6}
    for horizon, steps in ("60m", 12), ("16h", 192):
        made, outcomes = table[table.horizon == horizon].pivot(index="timestamp", columns="series"), data.shift(-steps)
        assert made.forecast[HOSTILE].iloc[2000:2010].isna().all()
        errors = (made.forecast - outcomes).abs().stack().dropna()
        held = ((made.lower[data.columns] <= outcomes) & (outcomes <= made.upper[data.columns])).sum().sum()
        count, error, _, share = printed[horizon][2:]
        assert (count, share) == (f"{len(errors):,}", f"{held / len(errors):.1%}")
        assert float(error) == pytest.approx(errors.mean(), rel=0.01) and errors.tail(2000).mean() < 1.5

    browser.goto((tmp_path / "out/report.html").as_uri())
    assert browser.locator("#forecasts tr").nth(1).inner_text().split() == printed["60m"]
    assert browser.locator(".forecast h3").all_inner_texts() == ["a", "a", HOSTILE, HOSTILE]
    assert drawn(browser.locator(".forecast"), BAND).bounding_box()["width"] > 0


def test_a_horizon_longer_than_the_file(tmp_path, capsys):
    results(tmp_path / "out", save(fleet("a"), tmp_path / "cpu.csv"), "--forecast", "30d")
    assert ["cpu", "30d", "0", "-", "-", "-"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_running_out_is_an_episode(tmp_path, browser):
    data = fleet("steady", "filling", steps=900)
    data["filling"] += np.maximum(np.arange(900) - 700, 0) / 4
    tables = results(tmp_path / "out", save(data, tmp_path / "disk.csv"), "--limit", 105)
    (episode,) = tables["episodes.csv"].query("detector == 'limit'").itertuples()
    assert (episode.series, episode.kind) == ("filling", "running_out") and episode.reason.startswith("as little as")
    assert time_of(820) < episode.start < time_of(870)
    last = tables["disk.limit.csv"].set_index(["timestamp", "series"]).loc[time_of(880)]
    assert last.limit.tolist() == [105, 105] and pd.isna(last.seconds_left["steady"])
    assert last.seconds_left["filling"] == pytest.approx(40 * STEP, rel=0.3)
    browser.goto((tmp_path / "out/report.html").as_uri())
    assert "Heading for its limit of 105" in browser.locator(".panel", has_text="running out").inner_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--forecast", "soon"], "--forecast: 'soon' is not a duration"),
        (["--limit", "90%"], "--limit: '90%' is not a plain number"),
        (["--limit", "capacity"], "a file has no answer to a limit that is a query"),
    ],
)
def test_bad_flags(tmp_path, capsys, flags, message):
    assert backtest(save(fleet("a"), tmp_path / "a.csv"), "--output", tmp_path / "out", *flags) == 2
    assert message in capsys.readouterr().err
