"""What forecasts and limits add to a signal: CPU for a live step and for a sample of history, and state."""

import numpy as np

from benchmarks.harness import Row, cpu_seconds, show
from benchmarks.models import generate
from exporter.config.signals import SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of

_STEP, _LIVE_STEPS = 60, 30
_OPTIONS = {
    "one horizon": {"forecast": ["1h"]},
    "three horizons": {"forecast": ["1h", "4h", "1d"]},
    "a limit": {"limit": 1000},
    "only a limit": {"limit": 1000, "detectors": []},
}


def costs(series: int, history: int, options: dict[str, object]) -> tuple[float, float, float]:
    """For one series: microseconds for a sample of history and for a live step, and KB of state."""
    pipeline = SignalPipeline(SignalConfig.model_validate({"name": "a", "query": "a", "step": f"{_STEP}s", **options}))
    keys, values = [key_of({"pod": str(row)}) for row in range(series)], generate(series, history + _LIVE_STEPS)
    times = 1_800_000_000 + _STEP * np.arange(values.shape[1])

    def run(start: int, end: int) -> None:
        part = values[:, start:end]
        for _ in pipeline.advance(Frame(keys, times[start:end], part, np.isfinite(part))):
            pass

    past = cpu_seconds(lambda: run(0, history), 1) / history
    live = cpu_seconds(lambda: [run(step, step + 1) for step in range(history, len(times))], 1) / _LIVE_STEPS
    state = sum(rows.nbytes for rows in pipeline.population.table.state().values())
    return 1e6 * past / series, 1e6 * live / series, state / 1000 / series


def measure() -> list[Row]:
    for options in _OPTIONS.values():
        costs(1, 200, options)  # loads the compiled code
    rows = []
    for series, history in ((100, 20_160), (10_000, 500)):
        plain = costs(series, history, {})
        for name, options in _OPTIONS.items():
            figures = zip(("history", "live", "state"), costs(series, history, options), plain, strict=True)
            rows += [
                Row(f"{name}, {work}, for each of {series:,}", ours, "KB" if work == "state" else "µs", theirs, "auto")
                for work, ours, theirs in figures
            ]
    return rows


if __name__ == "__main__":
    show(measure())
