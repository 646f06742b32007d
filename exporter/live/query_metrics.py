"""The exporter's own metrics about queries and steps."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Summary

from exporter.names import PREFIX
from exporter.source.failures import Reason

_REASONS = (*get_args(Reason), "internal")


class QueryMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        by_signal = ["signal"]
        self.errors = Counter(f"{PREFIX}query_errors", "Failed queries.", [*by_signal, "reason"], registry=registry)
        self.samples = Counter(f"{PREFIX}samples", "Samples read.", by_signal, registry=registry)
        self.query_duration = Summary(
            f"{PREFIX}query_duration_seconds", "Time to query and decode.", by_signal, registry=registry
        )
        self.step_duration = Summary(
            f"{PREFIX}step_duration_seconds", "Time to score and render a reply.", by_signal, registry=registry
        )

    def add(self, signal: str) -> None:
        """Counters start at 0, or increase() would miss the first error."""
        for reason in _REASONS:
            self.errors.labels(signal, reason)

    def remove(self, signal: str) -> None:
        for metric in (self.errors, self.samples, self.query_duration, self.step_duration):
            metric.remove_by_labels({"signal": signal})
