"""The log of one signal or group, in which a lasting condition is told once."""

import logging

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, kind: str, name: str) -> None:
        self._fields = {kind: name}
        self._told: set[str] = set()

    def info(self, message: str) -> None:
        self.write(logging.INFO, message)

    def write(self, level: int, message: str, traceback: bool = False) -> None:
        log.log(level, message, extra={"fields": self._fields}, exc_info=traceback)

    def once(self, topic: str, level: int, message: str, traceback: bool = False) -> None:
        if topic not in self._told:
            self._told.add(topic)
            self.write(level, message, traceback)

    def forget(self, topics: str) -> None:
        """Those that begin like this may be told again."""
        self._told = {topic for topic in self._told.copy() if not topic.startswith(topics)}
