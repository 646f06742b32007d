"""A scrape target whose samples a test sets."""

from exporter.demo.prometheus import series_text
from exporter.demo.target import ScrapeTarget


class Target(ScrapeTarget):
    """`with Target() as target: target.set("temperature", 20, room="a")`. Scrape it at `.address`."""

    def __init__(self):
        super().__init__(self._render)
        self._samples = {}

    def set(self, name, value, /, **labels):
        """`value` is a number, or a function that gives one at each scrape."""
        self._samples[series_text(name, labels)] = value

    def remove(self, name, /, **labels):
        del self._samples[series_text(name, labels)]

    def _render(self):
        samples = self._samples.copy().items()
        return "".join(f"{series} {value() if callable(value) else value}\n" for series, value in samples)
