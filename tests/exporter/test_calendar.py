from datetime import datetime

import numpy as np
import pytest

from tests.exporter.frames import pipeline_of


def at(text):
    return np.array([int(datetime.fromisoformat(text).timestamp())])


@pytest.mark.parametrize(
    ("options", "moment", "day", "hour"),
    [
        ({}, "2027-01-04T00:00:00Z", 0, 0),
        ({"timezone": "Europe/Berlin"}, "2027-03-28T00:30:00Z", 6, 1.5),
        ({"timezone": "Europe/Berlin"}, "2027-03-28T01:00:00Z", 6, 3),
        ({"timezone": "Asia/Kathmandu"}, "2027-01-03T18:15:00Z", 0, 0),
        ({"timezone": "America/New_York", "holidays": ["2027-05-03"]}, "2027-05-04T02:00:00Z", 6, 22),
        ({"timezone": "America/New_York", "holidays": ["2027-05-03"]}, "2027-05-04T04:00:00Z", 1, 0),
    ],
)
def test_the_clock_is_local(options, moment, day, hour):
    assert pipeline_of(**options).calendar.clock(at(moment)) == (24 * day + hour) * 3600


def test_a_period_without_an_offset_is_on_the_signals_clock():
    period = {"start": "2027-01-09 22:00", "end": "2027-01-09 23:00"}
    calendar = pipeline_of(timezone="Europe/Berlin", exclude=[period]).calendar
    assert calendar.excluded(at("2027-01-09T21:30:00Z"))
    assert not calendar.excluded(at("2027-01-09T22:30:00Z"))
