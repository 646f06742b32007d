import numpy as np
import pytest

from exporter.live.lineage import signal_lineage
from exporter.source.shards import Shard
from tests.exporter.frames import MONDAY, pipeline_of


def period(start, end):
    return {"exclude": [{"start": f"{start}T00:00:00Z", "end": f"{end}T00:00:00Z"}]}


@pytest.mark.parametrize(
    ("before", "after", "relearns"),
    [
        ({}, {"sensitivity": 3, "direction": "above", "for": "5m", "labels": {"a": "b"}, "history": "1d"}, False),
        ({}, {"query": "y"}, True),
        ({}, {"step": "5m"}, True),
        ({}, {"timezone": "Asia/Tokyo"}, True),
        ({}, {"missing": "ignore"}, False),
        ({}, {"missing": "zero"}, True),
        ({}, period("2023-12-26", "2023-12-27"), True),
        ({}, period("2024-01-09", "2024-01-10"), False),
        (period("2023-12-31", "2024-01-02"), period("2023-12-31", "2024-01-05"), False),
        (period("2023-12-26", "2023-12-27"), {}, True),
        (period("2023-12-01", "2023-12-02"), {}, False),
        ({}, {"holidays": ["2023-12-25"]}, True),
        ({}, {"holidays": ["2024-12-25"]}, False),
    ],
)
def test_only_changes_to_what_was_learned_relearn(before, after, relearns):
    earlier, later = (signal_lineage(pipeline_of(**options).signal, Shard()) for options in (before, after))
    assert bool(later.objection(earlier.stamp({"position": np.array(MONDAY)}))) == relearns
