"""Trying a setting on a series, or on a sample of a signal's series."""

from functools import partial

from exporter.engine.variants import Variants
from exporter.errors import InputError
from exporter.investigate import catalogue, trial
from exporter.pages.cards import series_card
from exporter.pages.plot import Span
from exporter.series import labels_of
from exporter.web.parameters import Parameters
from exporter.web.views.desk import Desk, View, pending
from exporter.web.views.series import MOST_LISTED, plot_of, verdict_on


def try_settings(desk: Desk, parameters: Parameters) -> View:
    signal, key = desk.signal(parameters), parameters.key if parameters["labels"] else None
    if not signal.detectors:
        raise InputError(f"the signal {signal.name!r} only has a limit, so it has none of these settings")
    judged, labels = (Variants(signal).of(key).signal, labels_of(key)) if key else (signal, None)
    entry = trial.entry_for(judged, labels, {name: parameters[name].strip() for name in trial.SETTINGS})
    steps = parameters.steps(desk.newest(signal.name), signal.step, "7d" if signal.step >= 10 else "6h")
    view: View = {"signal": signal.name, "labels": labels, "present": trial.settings_of(judged), "result": None}
    view |= {"start": steps[0], "end": steps[-1], "pending": None}
    if not entry.keys() - {"signal", "match"}:
        return view
    override, (total, keys) = (
        trial.override_of(entry),
        (1, [key]) if key else _sample(desk, signal.name, trial.most_series(signal, steps)),
    )
    work = partial(trial.run_trial, desk.service, signal, override, keys, steps)
    errand = desk.ask("trial", (repr(entry), key, steps), work, parameters.wait)
    if not (result := errand.result):
        return view | {"pending": pending(errand, parameters, steps)}
    spans = [Span(each.start, each.end, "episode" if fate == "stays" else fate) for _, fate, each, _ in result.episodes]
    changed_first = sorted(result.episodes, key=lambda each: (each[1] == "stays", -each[2].start))
    view["result"] = {
        "yaml": trial.as_yaml(entry),
        "series_tried": result.series,
        "series": max(total, result.series),
        "before": result.before,
        "after": result.after,
        "plot": plot_of(result.first, signal, "auto", spans) if result.series == 1 else None,
        "episodes": [
            {
                "labels": labels_of(own),
                "fate": fate,
                "episode": series_card(summary, reason, signal.unit),
                "verdict": verdict_on(desk, signal.name, own, summary),
            }
            for own, fate, summary, reason in changed_first[:MOST_LISTED]
        ],
    }
    return view


def _sample(desk: Desk, signal: str, most: int) -> tuple[int, list[bytes]]:
    """Those with the latest episodes."""
    total, entries = catalogue.search(filter(None, [desk.status(signal)]), "", "", "episode", slice(0, most))
    if not entries:
        raise InputError(f"this process has no series of {signal!r}")
    return total, [entry.key for entry in entries]
