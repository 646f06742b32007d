"""The gauges of open episodes, for signals and groups alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Kind
from exporter.engine.results import Column


def episode_columns(prefix: str, episodes: NDArray[Any], labels: Mapping[str, str]) -> list[Column]:
    """The gauges `<prefix>_active` and `<prefix>_episode_start_timestamp_seconds`."""
    start = np.where(episodes["start"] > 0, episodes["start"], np.nan)
    columns = [Column(f"{prefix}_active", np.sign(start), labels)]
    for kind in np.unique(episodes["kind"][episodes["start"] > 0]):
        starts = np.where(episodes["kind"] == kind, start, np.nan)
        kind_labels = {**labels, "kind": Kind(kind).name.lower()}
        columns.append(Column(f"{prefix}_episode_start_timestamp_seconds", starts, kind_labels))
    return columns
