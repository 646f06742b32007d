"""A new detector is one file and one line. The file is the one in the manual."""

import re
import subprocess
import sys

import pandas as pd

from tests.exporter.frames import MONDAY, noise
from tests.stack import ROOT

COMMAND = """
from detectors.registry import DETECTORS
DETECTORS["average"] = "average"
from exporter.cli.main import main
raise SystemExit(main())
"""


def test_the_manuals_detector_is_configured_scored_and_explained(tmp_path):
    (source,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/development.md").read_text(), re.DOTALL)
    (tmp_path / "average.py").write_text(source)
    (tmp_path / "c.yml").write_text("signals: [{name: a, query: a, detectors: [{type: average, gain: 0.5}]}]")
    values = noise(600)
    values[500:510] += 30
    pd.DataFrame({"timestamp": range(MONDAY, MONDAY + 36000, 60), "value": values}).to_csv(
        tmp_path / "a.csv", index=False
    )

    arguments = ["backtest", "a.csv", "--config.file", "c.yml", "--signal", "a", "--output", "out"]
    result = subprocess.run([sys.executable, "-c", COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    expected = pd.read_csv(tmp_path / "out/a.csv").expected
    pd.testing.assert_series_equal(
        expected[100:500], pd.Series(values).ewm(alpha=0.5, adjust=False).mean().shift()[100:500], check_names=False
    )
    (episode,) = pd.read_csv(tmp_path / "out/episodes.csv").itertuples()
    assert (episode.detector, episode.start, episode.end) == ("average", MONDAY + 60 * 500, MONDAY + 60 * 509)
    assert re.fullmatch(r"\d\d times the usual error at this hour", episode.reason)
    assert f"{episode.reason}." in (tmp_path / "out/report.html").read_text()
