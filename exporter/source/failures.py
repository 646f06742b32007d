"""Why a query failed."""

from typing import Literal

from exporter.errors import RunError

Reason = Literal["connection", "timeout", "denied", "query", "too_large", "overloaded", "server", "partial", "reply"]
PASSING = ("connection", "overloaded", "server", "partial")  # the same query may work a moment later


class SourceError(RunError):
    def __init__(self, reason: Reason, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after = retry_after
