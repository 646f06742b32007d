import pytest

from exporter.config.source import load_config
from exporter.errors import InputError


def load(tmp_path, detector):
    path = tmp_path / "config.yml"
    path.write_text(f"signals:\n  - name: a\n    query: up\n    detectors: [{detector}]\n")
    return load_config(path).signals["a"]


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        ("arima", "detectors[0]: must be one of auto, sarimax, cnn, lstm, or a mapping with that as its type"),
        ("{window: 5}", "detectors[0]: must be one of auto, sarimax, cnn, lstm"),
        ("{type: cnn, windw: 5}", "unknown key 'windw'; the nearest valid key is 'window'"),
        ("{type: cnn, channels: []}", "channels: "),
        ("{type: lstm, retrain_every: 0s}", "retrain_every: must be greater than 0"),
        ("{type: sarimax, season: 288}", "reach back 288 steps, and the limit is 100; daily_harmonics"),
        ("{type: sarimax, season: 2}", "p and q must be shorter than the season"),
        ("{type: sarimax, seasonal_d: 1}", "seasonal_d needs a season"),
        ("{type: sarimax, season: 12, p: [0,1,2,3,4,5], q: [0,1,2,3,4,5], d: [0,1]}", "the grid has 288 orders"),
    ],
)
def test_bad_options_are_explained(tmp_path, detector, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, detector)
    assert "config.yml:4: " in str(refusal.value)
    assert message in str(refusal.value)


def test_one_order_needs_no_list(tmp_path):
    assert load(tmp_path, "{type: sarimax, p: 1}") == load(tmp_path, "{type: sarimax, p: [1]}")
