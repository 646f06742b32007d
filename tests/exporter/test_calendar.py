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
    assert pipeline_of(**options).variants.base.calendar.clock(at(moment)) == (24 * day + hour) * 3600


def test_a_period_without_an_offset_is_on_the_signals_clock():
    period = {"start": "2027-01-09 22:00", "end": "2027-01-09 23:00"}
    base = pipeline_of(timezone="Europe/Berlin", exclude=[period]).variants.base
    assert base.calendar.covered(base.signal.exclude[0], at("2027-01-09T21:30:00Z"))
    assert not base.calendar.covered(base.signal.exclude[0], at("2027-01-09T22:30:00Z"))


@pytest.mark.parametrize(
    ("entry", "moment", "covered"),
    [
        ({"weekdays": "sun", "start_time": "22:00", "end_time": "2:00"}, "2027-01-10T21:00:00Z", True),
        ({"weekdays": "sun", "start_time": "22:00", "end_time": "2:00"}, "2027-01-11T00:59:00Z", True),
        ({"weekdays": "sun", "start_time": "22:00", "end_time": "2:00"}, "2027-01-11T01:00:00Z", False),
        ({"weekdays": "sun", "start_time": "22:00", "end_time": "2:00"}, "2027-01-10T00:30:00Z", False),
        ({"start_time": "03:00", "end_time": "04:00"}, "2027-07-07T01:30:00Z", True),  # summer time
        ({"start_time": "03:00", "end_time": "04:00"}, "2027-01-06T01:30:00Z", False),
        ({"weekdays": ["Friday:Monday"]}, "2027-01-11T22:59:00Z", True),
        ({"weekdays": ["Friday:Monday"]}, "2027-01-11T23:00:00Z", False),
        ({"weekdays": ["mon"], "start": "2027-01-05", "end": "2027-02-01"}, "2027-01-04T12:00:00Z", False),
        ({"weekdays": ["mon"], "start": "2027-01-05", "end": "2027-02-01"}, "2027-01-11T12:00:00Z", True),
    ],
)
def test_a_weekly_schedule_is_on_the_signals_clock_and_ignores_holidays(entry, moment, covered):
    base = pipeline_of(timezone="Europe/Berlin", exclude=[entry], holidays=["2027-01-11"]).variants.base
    assert base.calendar.covered(base.signal.exclude[0], at(moment)) == covered
