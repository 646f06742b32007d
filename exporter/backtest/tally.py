"""All that a backtest has found, for the terminal and the report."""

from dataclasses import dataclass, field

from exporter.backtest import accuracy, forecasts, tuning
from exporter.backtest.findings import Findings
from exporter.backtest.incidents import Notification
from exporter.backtest.inputs.incidents import Incident
from exporter.backtest.results import SignalResult


@dataclass
class Tally:
    incidents: list[Incident]  # the known ones
    findings: list[Findings] = field(default_factory=list)
    notifications: list[Notification] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # why files or signals were not scored

    def judge(self) -> None:
        """Once all findings are in."""
        self.accuracies = accuracy.judge(self.findings, self.incidents) if self.incidents else []
        self.advice = tuning.advise(self.findings, self.incidents) if self.incidents else []
        results = [found.result for found in self.findings if isinstance(found.result, SignalResult)]
        self.forecasts = list(forecasts.judge(results))
