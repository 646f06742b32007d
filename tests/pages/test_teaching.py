"""From an alert's link to the incident, and from a verdict to silence. Prometheus scrapes the exporter here."""

import time

import pytest

from tests.operations.test_incidents import CONFIG, cascade, estate, watch
from tests.pages.plots import LINE, drawn, select
from tests.stack import Exporter, free_port, run_cli, wait_for

FLAGS = ["--storage.path=../state", "--web.enable-verdicts"]
QUICK = CONFIG | {"signals": [each | {"keep_firing_for": "3s"} for each in CONFIG["signals"]]}


def linked(exporter, alert):
    return alert["annotations"]["page_url"].replace("http://localhost:10787", exporter.url)


def calm(target):
    target.set("locks", 5, app="store", instance="store")
    for name in ("ledger", "billing", "web", "mail"):
        target.set("latency_seconds", 0.1, app=name, instance=name)


def test_an_alert_leads_to_its_incident_which_leaves_a_trace_and_can_be_called_normal(tmp_path, browser):
    with estate(tmp_path) as (target, prometheus, _, received):
        with Exporter(tmp_path, prometheus.url, QUICK, flags=FLAGS) as exporter:
            watch(prometheus, exporter)
            cascade(target)
            (alert,) = wait_for(lambda: received)[0]["alerts"]
            browser.goto(linked(exporter, alert))
            assert browser.locator("#suspects td").first.inner_text() == "store"
            browser.wait_for_selector(f".member:nth-of-type(4) {LINE}", state="attached")
            select(browser, 0.2, 0.9)
            axes = "[...document.querySelectorAll('[data-plot]')].map((plot) => String(plot.layout.xaxis.range))"
            wait_for(lambda: len(set(browser.evaluate(axes))) == 1, timeout=20)

            detected = (each for each in prometheus.api("alerts")["alerts"] if each["labels"].get("app") == "ledger")
            browser.goto(linked(exporter, next(each for each in detected if "page_url" in each["annotations"])))
            assert 'app="ledger"' in browser.inner_text("h1") and drawn(browser, LINE)
            assert " 2 where 0.1 was expected" in browser.inner_text("article.episode")
            assert "are the exporter's gauges" in browser.inner_text("#timeline")
            calm(target)
            wait_for(lambda: not exporter.metrics("anomaly_incident_active"))

        with Exporter(tmp_path, prometheus.url, QUICK, flags=FLAGS) as exporter:
            browser.goto(exporter.url)
            assert "Likeliest origin: store" in browser.inner_text(".incident")
            assert "open since" not in browser.inner_text("#incidents")
            browser.click("button:text('This was normal')")
            browser.wait_for_selector(":text('called normal')")
            assert len(exporter.get("/api/verdicts").json()["verdicts"][0]["series"]) == 4
            browser.goto(f"{exporter.url}/verdicts")
            browser.click("button:text('Undo')")
            browser.wait_for_selector(":text('None yet')")


def test_what_was_normal_stays_silent_after_a_restart_but_a_worse_one_does_not(tmp_path):
    def spike(level):
        """Its highest score."""
        target.set("latency_seconds", level, app="mail", instance="mail")
        scores = []
        for wanted in level, level, level, 0.1:
            if wanted != level:
                calm(target)
            wait_for(lambda wanted=wanted: exporter.value("anomaly_value", app="mail") == wanted)
            scores.append(exporter.value("anomaly_score", app="mail"))
            time.sleep(1)
        time.sleep(5)
        return max(scores)

    def verdict(*arguments):
        return run_cli("verdict", *arguments, "--url", exporter.url)

    with estate(tmp_path) as (target, prometheus, _, _):
        with Exporter(tmp_path, prometheus.url, QUICK, flags=FLAGS) as exporter:
            watch(prometheus, exporter)
            assert (
                "no episode in that period"
                in verdict("normal", "--signal=latency", "--series=mail", "--start=1m").stderr
            )
            assert spike(1) > 1
            assert "matches 4" in verdict("normal", "--signal=latency").stderr
            name = verdict("normal", "--signal=latency", "--series=app=mail", "--start=2m").stdout.split()[0]
        with Exporter(tmp_path, prometheus.url, QUICK, flags=FLAGS) as exporter:
            watch(prometheus, exporter)
            assert name in verdict("list").stdout
            assert spike(1.1) == 1
            since = int(time.time())
            assert spike(30) > 1
            assert verdict("real", "--signal=latency", "--series=mail", f"--start={since}").returncode == 0
            (known := tmp_path / "known.csv").write_text(verdict("list", "--format=csv").stdout)
            assert verdict("undo", name).returncode == 0 and verdict("undo", name).returncode == 2
            flags = [f"--config.file={exporter.config_file}", f"--prometheus.url={prometheus.url}", "--start=20m"]
            told = run_cli("backtest", *flags, "--incidents", known, "--output", tmp_path / "out").stdout
    assert told.split("false alerts a week")[1].split()[:3] == ["auto", "1", "1"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["serve", "--web.enable-verdicts", "--prometheus.url=http://127.0.0.1:{}"], 2, "needs --storage.path"),
        (["verdict", "normal", "--url=http://127.0.0.1:{}"], 2, "give either --incident"),
        (["verdict", "list", "--url=http://me:secret@127.0.0.1:{}"], 1, "cannot reach the exporter"),
    ],
)
def test_bad_commands_are_named(arguments, status, message):
    done = run_cli(*(each.format(free_port()) for each in arguments))
    assert (done.returncode, message in done.stderr, "secret" in done.stderr) == (status, True, False)
