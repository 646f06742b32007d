"""What an episode says of itself is true."""

import numpy as np
import pytest

from detectors.contract import Measure, Reason
from detectors.episodes import EPISODE_REASON, EpisodeTracker, follow_reasons
from detectors.settings import DAY, HOUR, Settings, Threshold
from exporter.pages.reasons import reason_text
from tests.detectors.fitted import MONDAY, fresh_state
from tests.detectors.situations import score
from training.faults import generate
from training.situations import FAULTS
from training.world import FAULT, World


def reasons_of(values, world, **settings):
    """For each copy and step, the open episode's reason so far."""
    scores, tracker = score(values, **settings), EpisodeTracker(Settings(300, **settings))
    episodes = tracker.run(fresh_state(tracker, len(values)), MONDAY + world.t, scores.score, scores.kind)
    return follow_reasons(np.zeros(len(values), EPISODE_REASON), episodes, scores.score, scores.reason)


def test_no_record_is_claimed_that_an_earlier_value_matched():
    claims = 0
    for number in range(60):
        case = generate(1, number)
        scores, values = score(case.values[None], case.step), case.values
        for at in np.flatnonzero((scores.score[0] > 1) & (scores.reason["record_days"][0] != 0)):
            days = int(scores.reason["record_days"][0, at])
            first = at - abs(days) * DAY // case.step
            assert first >= 0
            assert not (np.sign(days) * values[first:at] >= np.sign(days) * values[at]).any()
            claims += 1
    assert claims > 100


def test_a_record_goes_back_to_the_last_higher_value():
    world = World(days=35)
    at = 33 * DAY + 14 * HOUR
    values = world.cycle() + 40 * world.during(at, 300)
    values[0] += 90 * world.during(at - 10 * DAY, 300)
    days = reasons_of(values, world)["record_days"][:, at // 300]
    assert days[0] == 9
    assert (days[1:] == 28).all()


def test_the_multiple_is_of_the_noise_at_that_hour():
    world = World()
    by_day = world.during(8 * HOUR, 10 * HOUR, DAY)
    night = FAULT + 13 * HOUR
    values = 100 + world.noise() * np.where(by_day, 4, 1) + 80 * (world.during(FAULT, 300) | world.during(night, 300))
    reasons = reasons_of(values, world)[:, [FAULT // 300, night // 300]]
    assert (reasons["measure"] == Measure.ERROR).all()
    np.testing.assert_allclose(np.median(reasons["multiple"], axis=0), [20, 80], rtol=0.2)


def test_an_episode_keeps_its_worst_step_and_the_next_starts_afresh():
    world = World()
    values = 50 + world.noise() + 20 * world.during(FAULT, HOUR) + 60 * world.during(FAULT + 600, 300)
    values += 15 * world.during(FAULT + 5 * HOUR, 300)
    multiples = reasons_of(values, world, open_after=0)["multiple"]
    np.testing.assert_allclose(multiples[:, (FAULT + HOUR) // 300 - 1], 80, rtol=0.15)
    np.testing.assert_allclose(multiples[:, (FAULT + 5 * HOUR) // 300], 15, rtol=0.3)


def test_a_frozen_value_says_for_how_long():
    world = World()
    reasons = reasons_of(FAULTS["frozen"].make(world), world)[:, (FAULT + 2 * HOUR) // 300]
    assert {reason_text(Reason(*reason.item())) for reason in reasons} == {"unchanged for 2h"}


def test_a_plain_threshold_is_the_reason_when_it_judges():
    world = World()
    reasons = reasons_of(FAULTS["spike"].make(world), world, threshold=Threshold("static"))[:, FAULT // 300]
    assert (reasons["measure"] == Measure.THRESHOLD).all()


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        (Reason(9.04, Measure.ERROR, 28), "highest in 28 days; 9 times the usual error at this hour"),
        (Reason(3.26, Measure.DEPARTURE, -1), "lowest in 1 day; 3.3 times as far from its pattern as usual"),
        (Reason(np.inf, Measure.ERROR, 0), "off its prediction, normally met exactly"),
        (Reason(0, Measure.DEPARTURE, 0), "0 times as far from its pattern as usual"),
        (Reason(), ""),
    ],
)
def test_wording(reason, text):
    assert reason_text(reason) == text
