"""The time according to the server whose samples are read."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

from detectors.settings import MINUTE

_TOLERANCE = 5  # the Date header has whole seconds, and takes a moment to arrive
_AGREEING = 3  # replies in a row, which one stray proxy or cache does not make
_FAR_AHEAD = 10 * MINUTE


class ServerClock:
    """Runs on the monotonic clock and is set by replies, so a jump of the local clock cannot skip or repeat steps."""

    def __init__(self, wall: Callable[[], float] = time.time) -> None:
        self._wall = wall
        self._offset = self._claimed = wall() - time.monotonic()
        self._replies = self._agreeing = 0

    def now(self) -> float:
        return time.monotonic() + self._offset

    def observe(self, date_header: str, arrived: float) -> None:
        """Of a whole answer to a query, which began to arrive at this monotonic time."""
        try:
            offset = parsedate_to_datetime(date_header).timestamp() + 0.5 - arrived
        except ValueError, OverflowError:
            return
        if abs(offset - self._claimed) > _TOLERANCE:
            self._claimed, self._agreeing = offset, 0
        self._replies, self._agreeing = self._replies + 1, self._agreeing + 1
        if self._agreeing >= min(self._replies, _AGREEING) and abs(self._claimed - self._offset) > _TOLERANCE:
            self._offset = self._claimed

    def objection(self, due: float, vanished: bool) -> str:
        """Why the step that was due then may not have come yet. All series have `vanished` from a future one."""
        if due > time.monotonic() + self._claimed + _TOLERANCE:
            return "the server's clock is behind the step that was asked for"
        if vanished and due > self._wall() + _FAR_AHEAD:
            return "the server's clock is far ahead of this machine's, and it has no samples for that time"
        return ""
