import numpy as np
import pytest

from detectors.contract import Kind, Measure, Reason
from exporter.engine.results import OpenEpisode
from exporter.pages.cards import series_card


@pytest.mark.parametrize(("kind", "end"), [(Kind.SHIFT_UP, 80), (Kind.SHIFT_DOWN, 20)])
def test_a_drift_inside_the_band_is_told_by_where_it_led(kind, end):
    values = np.linspace(50, end, 60)
    lines = values, values + 0.1, values - 10, values + 10
    reason = Reason(measure=Measure.DRIFT, multiple=3.0)
    card = series_card(OpenEpisode({}, "auto", kind, 1200, 3.0, 60 * np.arange(60), *lines, reason=reason), "GB")
    assert card.why == f"Drifted to {end} GB, slowly enough for the prediction to follow."
    assert card.evidence == "Moved by 3 times min_deviation in all."
