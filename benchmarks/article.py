"""The experiment of Artur Khanin's "Time Series and How to Detect Anomalies in Them", with its model sizes.

Each model is trained on one of NAB's two rds_cpu_utilization files and validated on the other.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from plotly.subplots import make_subplots
from rich.console import Console
from rich.table import Table

from detectors.contract import Block, Floats, Ints
from detectors.detector import Auto
from detectors.models.neural.learning import learn, split_examples
from detectors.models.neural.scaling import SCALER, scale
from detectors.settings import HOUR, Settings
from exporter.config.detectors import CONFIGS, TrainedConfig
from exporter.config.judging import ThresholdConfig
from tests.detectors.fitted import clock_of, fresh_state

FILES = ("realAWSCloudwatch__rds_cpu_utilization_cc0c53", "realAWSCloudwatch__rds_cpu_utilization_e47b3b")
SETTINGS = Settings(step=300)
SARIMAX = CONFIGS["sarimax"](season=12, seasonal_p=(0, 1, 2), seasonal_d=(1,), daily_harmonics=0, weekly_harmonics=0)
NETWORKS = (
    CONFIGS["cnn"](channels=(8, 8, 16, 16, 32, 32, 64, 64), epochs=50, learning_rate=1e-3),
    CONFIGS["lstm"](hidden=128, epochs=50, learning_rate=1e-3),
)


def read(folder: Path, name: str) -> tuple[Block, Ints]:
    """A file's values, and its labelled windows."""
    frame, labels = pd.read_csv(folder / f"{name}.csv.gz", index_col=0), pd.read_csv(folder / "labels.csv")
    times = np.arange(frame.index[0], frame.index[-1] + 1, SETTINGS.step)
    values = frame.reindex(times).to_numpy(float, copy=True).reshape(1, -1)
    return Block(times, clock_of(times), values, values), labels.loc[labels.file == name, ["start", "end"]].to_numpy()


def sarimax_predictions(blocks: list[Block]) -> list[Floats]:
    model = SARIMAX.build(SETTINGS).model
    state = fresh_state(model, 1)
    model.fit(state, blocks[0])
    return [model.predict({name: array.copy() for name, array in state.items()}, block) for block in blocks]


def network_predictions(config: TrainedConfig, blocks: list[Block]) -> tuple[list[Floats], Floats]:
    """Also gives each epoch's training and validation loss."""
    model = config.build(SETTINGS).model
    first, second = (scale(np.zeros(1, SCALER), block.times // SETTINGS.step, block.values) for block in blocks)
    training = split_examples(model.network, first, model.recipe, share=1)[0]
    validation = split_examples(model.network, second, model.recipe, share=0)[1]
    losses = learn(model.network, training, validation, model.recipe)
    model.version += 1
    return [model.predict(fresh_state(model, 1), block) for block in blocks], np.array(losses)


def flagged_times(block: Block, expected: Floats, threshold: str) -> Ints:
    judge = Auto(replace(SETTINGS, threshold=ThresholdConfig(type=threshold).build()))
    return block.times[judge.run(fresh_state(judge, 1), block, lambda _: expected).score[0] > 1]


def count(flagged: Ints, windows: Ints) -> tuple[int, int, int]:
    """Windows caught, windows, and false alerts: flags outside the windows that follow an hour without one."""
    inside = (windows[:, :1] <= flagged) & (flagged <= windows[:, 1:])
    opening = np.diff(flagged, prepend=0) > HOUR
    return inside.any(axis=1).sum(), len(windows), (opening & ~inside.any(axis=0)).sum()


def plot(files: list[tuple[Block, Ints]], predictions: dict[str, list[Floats]], losses: dict[str, Floats], path: Path):
    titles = [f"{name}: {part}" for name in predictions for part in ("training", "validation", "losses")]
    figure = make_subplots(len(predictions), 3, subplot_titles=[t.removeprefix("sarimax: losses") for t in titles])

    def draw(label: str, colour: str, mode: str = "lines", **trace: object) -> None:
        first = all(other.name != label for other in figure.data)
        figure.add_scatter(name=label, legendgroup=label, showlegend=first, mode=mode, marker_color=colour, **trace)

    for row, name in enumerate(predictions, 1):
        for col, ((block, windows), expected) in enumerate(zip(files, predictions[name], strict=True), 1):
            times, flagged = block.times.astype("M8[s]"), np.isin(block.times, flagged_times(block, expected, "auto"))
            draw("value", "gray", x=times, y=block.values[0], row=row, col=col)
            draw("prediction", "royalblue", x=times, y=expected[0], row=row, col=col)
            draw("flagged", "red", "markers", x=times[flagged], y=block.values[0, flagged], row=row, col=col)
            for start, end in windows.astype("M8[s]").astype(str):
                figure.add_vrect(start, end, fillcolor="orange", opacity=0.2, line_width=0, row=row, col=col)
        if name in losses:
            draw("training loss", "green", y=losses[name][:, 0], row=row, col=3)
            draw("validation loss", "purple", y=losses[name][:, 1], row=row, col=3)
    figure.update_layout(height=900, template="plotly_white").write_html(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.article", description=__doc__)
    parser.add_argument("folder", type=Path, help="NAB's files and labels.csv, laid out as for benchmarks.accuracy")
    parser.add_argument("--output", type=Path, default=Path("article.html"), help="the plots (default: %(default)s)")
    arguments = parser.parse_args()
    files = [read(arguments.folder, name) for name in FILES]
    blocks = [block for block, _ in files]
    predictions, losses = {"sarimax": sarimax_predictions(blocks)}, {}
    for config in NETWORKS:
        predictions[config.type], losses[config.type] = network_predictions(config, blocks)
    table = Table("model", "threshold", "file", "caught", "false alerts", "precision", "recall", "F-score")
    for name, expectations in predictions.items():
        for threshold in ("static", "rolling", "auto"):
            for part, (block, windows), expected in zip(("training", "validation"), files, expectations, strict=True):
                caught, total, false = count(flagged_times(block, expected, threshold), windows)
                figures = caught / max(caught + false, 1), caught / total, 2 * caught / (caught + total + false)
                table.add_row(name, threshold, part, f"{caught} of {total}", str(false), *(f"{x:.2f}" for x in figures))
    Console(width=120).print(table)
    plot(files, predictions, losses, arguments.output)


if __name__ == "__main__":
    main()
