"""What the views share."""

from collections.abc import Callable, Hashable
from typing import Any

from exporter.config.signals import SignalConfig
from exporter.engine.results import Status
from exporter.investigate.errands import Errand, Errands
from exporter.live.service import Service
from exporter.web.messages import Refused
from exporter.web.parameters import Parameters

type View = dict[str, Any]


class Desk:
    def __init__(self, service: Service) -> None:
        self.service = service
        # A long replay must not hold up the page that an alert leads to.
        self.errands = {name: Errands(name) for name in ("series", "incident", "trial", "explain")}

    def ask[Result](
        self, kind: str, key: Hashable, work: Callable[[Errand[Result]], Result], wait: float
    ) -> Errand[Result]:
        """A reload outdates every result."""
        return self.errands[kind].ask((self.service.reloads, key), work, wait)

    def knows(self, kind: str, key: Hashable) -> bool:
        return self.errands[kind].knows((self.service.reloads, key))

    def statuses(self) -> list[Status]:
        return [job.status() for job in self.service.fleet.jobs]

    def status(self, signal: str) -> Status | None:
        job = self.service.fleet.signals.get(signal)
        return job.status() if job else None

    def signal(self, parameters: Parameters) -> SignalConfig:
        if not (signal := self.service.fleet.whole.signals.get(parameters["signal"])):
            raise Refused(404, f"no signal is named {parameters['signal'][:200]!r}")
        return signal

    def now(self) -> int:
        return int(self.service.fleet.api.clock.now())

    def newest(self, signal: str) -> int:
        """The time up to which its steps can be read."""
        return self.now() - int(self.service.fleet.delay_of(signal))


def pending(errand: Errand[Any], parameters: Parameters, steps: range | None = None) -> View | None:
    """With the parameters to ask again with: `now` would move on, and begin the work anew."""
    if errand.ended.is_set():
        return None
    fixed = {"start": str(steps[0]), "end": str(steps[-1])} if steps else {}
    return {"progress": round(errand.progress, 2), "parameters": {**parameters.given, **fixed}}
