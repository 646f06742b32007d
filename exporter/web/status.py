"""The status page."""

from exporter.engine.results import WORST_SHOWN, OpenEpisode, Status
from exporter.pages.cards import Card, group_card, series_card
from exporter.pages.render import render
from exporter.pages.wording import series_name


def render_status(statuses: list[Status], version: str, prometheus_url: str, config_error: str) -> bytes:
    snapshots = [(status, status.snapshot) for status in statuses if status.snapshot]
    episodes = [(status, episode) for status, snapshot in snapshots for episode in snapshot.worst]
    episodes.sort(key=lambda pair: -pair[1].score)
    asleep = {
        status.name for status in statuses if status.phase == "no data" and not (status.snapshot or status.is_group)
    }
    statuses = [status for status in statuses if status.is_group or status.name not in asleep]
    return render(
        "status.html",
        statuses=sorted(statuses, key=lambda status: (status.phase != "failing", status.phase == "no data")),
        asleep=sorted(asleep),
        cards=[(status, _card(status, episode)) for status, episode in episodes[:WORST_SHOWN]],
        open_episodes=sum(snapshot.open_episodes for _, snapshot in snapshots),
        scored=sum(snapshot.counts.get("scored", 0) for status, snapshot in snapshots if not status.is_group),
        version=version,
        prometheus_url=prometheus_url,
        config_error=config_error,
    )


def _card(status: Status, episode: OpenEpisode) -> Card:
    if status.is_group:
        return group_card(episode, [series_name(member) for member in episode.members])
    return series_card(episode, status.unit)
