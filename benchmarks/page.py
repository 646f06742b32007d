"""The page of an exporter with 100,000 series, through its API and in a browser, at the default load."""

import json
import time
from collections.abc import Callable
from itertools import chain, islice
from statistics import median
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from benchmarks.harness import Row, show
from benchmarks.running import scrape, scratch, wait_until_learned, wait_until_scoring
from benchmarks.stored import history, labels_of
from detectors.settings import DAY, HOUR
from tests.stack import Exporter, Prometheus
from tests.stack.programs import chromium

SERIES = 100_000
LONG, LONG_HOSTS = 40, "host-[0-4]:9100"  # these have four weeks of history; for all, a warm-up would take hours
SEARCHES = {
    "everything": "",
    "a word": "q=host-777",
    "three terms": "q=app+instance=host+cpu=3",
    "by name": "sort=name",
}


def seconds(work: Callable[[int], object], repeats: int = 3) -> float:
    """The median, with another series each time."""
    times = []
    for number in range(repeats):
        time.sleep(5)
        started = time.monotonic()
        work(number)
        times.append(time.monotonic() - started)
    return median(times)


def rows_of(exporter: Exporter, prometheus: Prometheus) -> list[Row]:
    def address(view: str, number: int, **more: object) -> str:
        labels = json.dumps({"__name__": "cpu", **labels_of(number)})
        return f"/{view}?{urlencode({'signal': 'cpu', 'labels': labels, 'end': end, **more})}"

    def api(path: str) -> None:
        while (reply := exporter.get(f"/api{path}")).status_code == 202:
            pass
        reply.raise_for_status()

    def plain(number: int) -> None:
        for start in end - 14 * DAY, end - 7 * DAY:
            query = f'cpu{{instance="host-0:9100",cpu="{number}"}}'
            prometheus.api("query_range", query=query, start=start, end=start + 7 * DAY, step=60)

    def visit(number: int) -> None:
        page.goto(exporter.url + address("series", number, start="14d"), wait_until="commit")
        page.wait_for_selector("[data-plot] .xy2 path.js-line", state="attached")

    end, rows = int(time.time()) - 120, []
    listing = seconds(lambda _: prometheus.api("series", **{"match[]": 'cpu{instance=~".*host-777.*"}'}))
    for name, search in SEARCHES.items():
        taken = seconds(lambda _, search=search: exporter.get(f"/search?{search}").raise_for_status())
        rows.append(Row(f"search, {name}", 1000 * taken, "ms", 1000 * listing, "Prometheus finding a word", "200 ms"))
    rows.append(Row("the first page", 1000 * seconds(lambda _: exporter.get("/").raise_for_status()), "ms"))
    values, taken = seconds(plain), seconds(lambda number: api(address("series", number, start="14d")))
    rows.append(Row("two weeks of a series, replayed, by the API", taken, "s", values, "its values alone", "2 s"))
    path, environment = chromium()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path, env=environment).new_page()
        page.goto(exporter.url)
        rows.append(Row("the same in a browser, first visit", seconds(lambda _: visit(8), 1), "s", target="2 s"))
        rows.append(Row("the same in a browser", seconds(lambda number: visit(9 + number)), "s", target="2 s"))
    rows.append(Row("a setting on a series", seconds(lambda n: api(address("try", 16 + n, sensitivity=2))), "s"))
    whole, scrapes = f"/api/try?signal=cpu&sensitivity=2&end={end}", []
    quiet, started = seconds(lambda _: scrape(exporter)), time.monotonic()
    while exporter.get(whole, headers={"Accept": "text/html"}).status_code == 202:  # which does not wait
        began = time.monotonic()
        scrape(exporter)
        scrapes.append(time.monotonic() - began)
    rows.append(Row("a setting on the signal", time.monotonic() - started, "s"))
    return [*rows, Row("a scrape meanwhile", 1000 * median(scrapes or [quiet]), "ms", 1000 * quiet, "without it")]


def measure() -> list[Row]:
    stored = chain(history(LONG, 28 * DAY, future=HOUR), islice(history(SERIES, 70 * 60, future=25 * 60), LONG, None))
    signals = [
        {"name": "cpu", "query": f'cpu{{instance=~"{LONG_HOSTS}"}}'},
        {"name": "rest", "query": f'cpu{{instance!~"{LONG_HOSTS}"}}', "history": "1h", "max_series": SERIES},
    ]
    with (
        scratch() as folder,
        Prometheus(folder, history=stored) as prometheus,
        Exporter(folder, prometheus.url, {"prometheus": {"timeout": "2m"}, "signals": signals}) as exporter,
    ):
        wait_until_scoring(exporter, len(signals))
        wait_until_learned(exporter)
        return rows_of(exporter, prometheus)


if __name__ == "__main__":
    show(measure())
