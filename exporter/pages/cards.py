"""An episode as both pages show it."""

import math
from dataclasses import dataclass

from exporter.engine.results import OpenEpisode
from exporter.pages.plot import Plot, episode_plot
from exporter.pages.wording import explanation, moment


@dataclass(frozen=True)
class Card:
    name: str
    source: str
    kind: str
    when: str
    score: float
    why: str
    members: list[str]
    plot: Plot | None
