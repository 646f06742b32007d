"""Why a query failed."""

import re
from typing import Literal

from exporter.errors import RunError

Reason = Literal["connection", "timeout", "denied", "query", "too_large", "overloaded", "server", "partial", "reply"]
PASSING = ("connection", "overloaded", "server", "partial")  # the same query may work a moment later
# As Prometheus, Mimir, VictoriaMetrics and Thanos put it.
TOO_LARGE = re.compile(
    r"too many (samples|points)|maximum resolution|exceed|cannot select more|timed? ?out|not enough memory"
    r"|limit (\d+ )?violated",
    re.IGNORECASE,
)


class SourceError(RunError):
    def __init__(self, reason: Reason, message: str, retry_after: float = 0, status: int = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after = retry_after
        self.status = status  # of HTTP, where the server refused
