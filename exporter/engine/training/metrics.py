"""The exporter's own metrics about training."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge

from exporter.engine.training.report import Report

_PREFIX = "anomaly_exporter"
_LABELS = ("signal", "detector")


class TrainingMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"{_PREFIX}_{name}", text, (*_LABELS, *labels), registry=registry)

        def counter(name: str, text: str, label: str) -> Counter:
            return Counter(f"{_PREFIX}_{name}", text, (*_LABELS, label), registry=registry)

        self._age = gauge("model_age_seconds", "Time since the last step that the newest accepted model has seen.")
        self._duration = gauge("training_duration_seconds", "How long the last training run took.")
        self._loss = gauge("training_loss", "Mean squared error of scaled values in the last training run.", "split")
        self._models = counter("training_models_total", "Fitted models: accepted, rejected or failed.", "result")
        self.errors = counter("training_errors_total", "Training runs that ended without a result.", "reason")

    def record(self, signal: str, report: Report) -> None:
        labels = signal, report.detector
        self._duration.labels(*labels).set(report.seconds)
        for split, losses in (("training", report.training_loss), ("validation", report.validation_loss)):
            if losses:
                self._loss.labels(*labels, split).set(losses[-1])
        for result in ("accepted", "rejected", "failed"):
            self._models.labels(*labels, result).inc(getattr(report, result))

    def show_age(self, signal: str, detector: str, trained_at: int) -> None:
        self._age.labels(signal, detector).set_function(lambda: time.time() - trained_at)

    def forget(self, signal: str) -> None:
        for metric in (self._age, self._duration, self._loss, self._models, self.errors):
            metric.remove_by_labels({"signal": signal})
