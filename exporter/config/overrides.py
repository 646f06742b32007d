"""Gives each signal the overrides that are meant for it."""

from collections.abc import Iterable

from exporter.config.judging import Override
from exporter.config.signals import SignalConfig


def overridden(signal: SignalConfig, overrides: Iterable[Override]) -> SignalConfig | None:
    """Those without matchers change the signal itself, and the others are kept in it. None, if it is off."""
    kept = []
    for override in overrides:
        if override.signal != (signal.name,):
            override = override.setting(signal.without_models(override.options))
        if override.match:
            kept.append(override)
        elif override.off:
            return None
        else:
            signal = signal.with_override(override)
    if not kept:
        return signal if signal.judges else None
    # Every detector that some series has gets its place. The first override takes those that were added away again.
    detectors = {each.type: each for each in signal.detectors}
    for each in (each for override in kept for each in override.options.get("detectors", ())):
        if detectors.setdefault(each.type, each) != each:
            raise ValueError(f"the signal {signal.name!r} would have the {each.type} detector with two sets of options")
    if len(detectors) > len(signal.detectors):
        kept.insert(0, Override.for_all({"detectors": signal.detectors}))
    signal = signal.model_copy(update={"detectors": tuple(detectors.values())})
    return signal.with_overrides(kept)
