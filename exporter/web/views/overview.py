"""The first page, and the search. Neither asks Prometheus anything."""

from detectors.summaries import Summary
from exporter.engine.results import Status
from exporter.incidents.records import Record
from exporter.investigate import catalogue
from exporter.investigate.catalogue import Entry
from exporter.investigate.problems import problems_of
from exporter.pages.cards import group_card, series_card
from exporter.pages.wording import series_name
from exporter.series import labels_of
from exporter.web.parameters import Parameters
from exporter.web.views.desk import Desk, View

_OPEN_SHOWN, _CLOSED_SHOWN = 20, 10
_A_PAGE, _MOST_A_PAGE, _MOST_SKIPPED = 50, 1000, 10_000


def status(desk: Desk, parameters: Parameters) -> View:
    statuses, fleet = desk.statuses(), desk.service.fleet
    asleep = {
        each.name for each in statuses if each.phase == "no data" and not (each.snapshot or each.is_group or each.cause)
    }
    awake = [each for each in statuses if each.is_group or each.name not in asleep]
    awake.sort(key=lambda each: (each.phase != "failing" and not each.cause, each.phase == "no data"))
    return {
        "prometheus": fleet.config.prometheus.display_url,
        "config_error": desk.service.config_error,
        "problems": problems_of(statuses),
        "incidents": [headline(record, desk) for record in fleet.incidents.records],
        "open_episodes": sum(each.snapshot.open_episodes for each in statuses if each.snapshot),
        "worst_episodes": [episode_view(*each) for each in catalogue.episodes(statuses, True, _OPEN_SHOWN)],
        "closed_episodes": [episode_view(*each) for each in catalogue.episodes(statuses, False, _CLOSED_SHOWN)],
        "signals": [_row(each) for each in awake if not each.is_group],
        "groups": [_row(each) for each in awake if each.is_group],
        "asleep": sorted(asleep),
    }


def headline(record: Record, desk: Desk) -> View:
    verdict = next((each for each in desk.service.verdicts.all if each.incident == record.id), None)
    told = {name: getattr(record, name) for name in ("id", "severity", "start", "end", "summary")}
    return told | {"open": record.is_open, "verdict": verdict and {"verdict": verdict.verdict, "id": verdict.id}}


def search(desk: Desk, parameters: Parameters) -> View:
    state, order = (
        parameters.choice("state", catalogue.STATES, ""),
        parameters.choice("sort", catalogue.ORDERS, "score"),
    )
    offset, limit = parameters.number("offset", 0, _MOST_SKIPPED), parameters.number("limit", _A_PAGE, _MOST_A_PAGE)
    statuses = filter(None, [desk.status(desk.signal(parameters).name)]) if parameters["signal"] else desk.statuses()
    total, entries = catalogue.search(statuses, parameters["q"], state, order, slice(offset, offset + limit))
    series = [_subject(each) | {"state": each.state, "score": each.score, "value": each.value} for each in entries]
    return {"total": total, "offset": offset, "limit": limit, "series": series}


def _subject(entry: Entry) -> View:
    owner = "group" if entry.status.is_group else "signal"
    return {owner: entry.status.name, "labels": labels_of(entry.key)}


def episode_view(entry: Entry, judge: str) -> View:
    shown, row = entry.listing.shown[judge], entry.row
    if entry.status.is_group:
        summary, is_open = Summary.of(shown["summary"][row]), bool(shown["episode"]["start"][row])
        members, responsible = entry.listing.blamed(row) if is_open else ((), 0)
        card = group_card(summary, [series_name({**own, "__name__": name}) for name, own in members], responsible)
    else:
        card = series_card(*entry.episode(judge), entry.status.unit)
    return _subject(entry) | {"detector": judge, "score": float(shown["latest"]["score"][row]), "episode": card}


def _row(status: Status) -> View:
    snapshot = status.snapshot
    return {
        "name": status.name,
        "query": status.query,
        "state": status.phase,
        "progress": status.progress,
        "note": status.note,
        "remark": "" if status.cause else status.last_error,
        "series": dict(snapshot.counts) if snapshot else {},
        "open_episodes": snapshot.open_episodes if snapshot else 0,
        "last_step": snapshot.time if snapshot else 0,
    }
