"""Runs the live engine over files."""

from pathlib import Path

import numpy as np
import pandas as pd

from exporter.backtest.inputs.grid import on_grid, usual_step
from exporter.backtest.outputs.cells import number_cells, text_cell
from exporter.config.signals import SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of


def backtest(path: Path, output: Path, detector: str) -> None:
    table = pd.read_csv(path, index_col=0)
    seconds = table.index.to_numpy(float)
    step = usual_step(seconds)
    times, values = on_grid(seconds, table.to_numpy(float).T, step)
    name = path.name.removesuffix(".gz").removesuffix(".csv")
    options = {"name": name, "query": "file", "step": f"{step}s", "detectors": [detector], "max_series": len(values)}
    frame = Frame([key_of({"series": column}) for column in table], times, values, ~np.isnan(values))
    names = [b",%b," % text_cell(str(column)) for column in table]
    output.mkdir(parents=True, exist_ok=True)
    with (output / f"{name}.csv").open("wb") as file:
        file.write(b"timestamp,series,value,expected,lower,upper,score\n")
        for outcome in SignalPipeline(SignalConfig.model_validate(options)).advance(frame):
            scores = outcome.scores[detector]
            lines = outcome.values, scores.expected, scores.lower, scores.upper, scores.score
            cells = number_cells(np.stack([line.T.ravel() for line in lines], axis=1))
            parts = [b"\n"] * (4 * len(cells))
            parts[0::4] = [stamp for time in outcome.times.tolist() for stamp in [b"%d" % time] * len(names)]
            parts[1::4], parts[2::4] = names * len(outcome.times), cells
            file.write(b"".join(parts))
