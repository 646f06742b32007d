"""Lines up the outcomes of a group's signals, which arrive at their own pace and in blocks of their own sizes."""

from collections import deque
from collections.abc import Iterable, Iterator

from exporter.engine.results import Outcome

_WAITING_CELLS = 300_000
_WAITING_STEPS = 100


class GroupFeed:
    def __init__(self, signals: Iterable[str], position: int = 0) -> None:
        self.position = position  # the last step handed on, or passed over because a signal lacks it
        self._waiting: dict[str, deque[Outcome]] = {name: deque() for name in signals}

    def awaited(self) -> list[str]:
        """The signals without which the group cannot go on."""
        return [name for name, outcomes in self._waiting.items() if not outcomes]

    def offer(self, signal: str, outcome: Outcome) -> Iterator[dict[str, Outcome]]:
        """Yields the steps that every signal has now reached."""
        self._waiting[signal].append(outcome.columns(slice(None)))
        self._drop_through(self.position)
        while not self.awaited():
            heads = {name: outcomes[0] for name, outcomes in self._waiting.items()}
            start = max(int(head.times[0]) for head in heads.values())
            if any(head.times[0] < start for head in heads.values()):
                self._drop_through(start - 1)
                continue
            steps = min(len(head.times) for head in heads.values())
            self._drop_through(int(heads[signal].times[steps - 1]))
            yield {name: head.columns(slice(steps)) for name, head in heads.items()}

    def trim(self, signal: str) -> None:
        """Give up a signal's oldest steps if many are waiting, as they do while another signal is failing."""
        waiting = self._waiting[signal]
        while _too_many(waiting):
            waiting.popleft()

    def _drop_through(self, time: int) -> None:
        self.position = time
        for outcomes in self._waiting.values():
            while outcomes and outcomes[0].times[-1] <= time:
                outcomes.popleft()
            if outcomes and (passed := int(outcomes[0].times.searchsorted(time, side="right"))):
                outcomes[0] = outcomes[0].columns(slice(passed, None))


def _too_many(waiting: deque[Outcome]) -> bool:
    steps = sum(len(outcome.times) for outcome in waiting)
    return steps > _WAITING_STEPS and steps * (len(waiting[-1].roster) + 10) > _WAITING_CELLS
