"""The time according to the server whose samples are read."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

# The Date header has whole seconds, and takes a moment to arrive.
TOLERANCE = 5


class ServerClock:
    """Runs on the monotonic clock and is set by replies, so a jump of the local clock cannot skip or repeat steps."""

    def __init__(self, wall: Callable[[], float] = time.time) -> None:
        self._offset = wall() - time.monotonic()

    def now(self) -> float:
        return time.monotonic() + self._offset

    def observe(self, date_header: str) -> None:
        try:
            error = parsedate_to_datetime(date_header).timestamp() + 0.5 - self.now()
        except ValueError, OverflowError:
            return
        if abs(error) > TOLERANCE:
            self._offset += error
