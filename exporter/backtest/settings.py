"""Signals and groups as the command line chooses and changes them."""

from collections.abc import Mapping

from pydantic import ValidationError

from exporter.backtest.request import Request
from exporter.config.groups import GroupConfig
from exporter.config.root import Config
from exporter.config.signals import SignalConfig, check_installed
from exporter.errors import InputError


def chosen_signals(request: Request, config: Config) -> list[SignalConfig]:
    if unknown := [name for name in request.signals if name not in config.signals]:
        raise InputError(f"--signal: no signal is named {unknown[0]!r}; there are: {', '.join(config.signals)}")
    return [config.signals[name] for name in dict.fromkeys(request.signals or config.signals)]


def new_signal(name: str, query: str, options: Mapping[str, object] | None = None) -> SignalConfig:
    try:
        return SignalConfig.model_validate({"name": name, "query": query, **(options or {})})
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).removesuffix("s")
        raise InputError(f"--{flag}: {problem['msg'].removeprefix('Value error, ')}") from None


def adjusted(signal: SignalConfig, request: Request) -> SignalConfig:
    """With the command line's options. A detector that the signal configures keeps its own."""
    given = new_signal(signal.name, signal.query, request.options)
    update = {name: getattr(given, name) for name in request.options}
    if "detectors" in update:
        own = {detector.type: detector for detector in signal.detectors}
        update["detectors"] = tuple(own.get(detector.type, detector) for detector in given.detectors)
    signal = signal.changed(lambda _: {key: update[key] for key in update.keys() & {"detectors"}})
    signal = signal.model_copy(update=update)
    check_installed([signal])
    return signal


def adjusted_group(group: GroupConfig, request: Request) -> GroupConfig:
    if "sensitivity" not in request.options:
        return group
    return group.model_copy(update={"sensitivity": new_signal(group.name, "group", request.options).sensitivity})
