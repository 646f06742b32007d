"""The error of forecasts beside Chronos-Bolt's, on a sample of steps. Needs `pip install chronos-forecasting`.

Each set is forecast with weights that were fitted without it.
"""

import argparse
from pathlib import Path
from time import process_time

import torch
from chronos import BaseChronosPipeline
from rich.console import Console
from rich.table import Table

from training.forecasts.examples import gather
from training.forecasts.figures import error_ratio, forecasts_of, medians
from training.forecasts.fit import fit_without
from training.forecasts.real import HORIZONS, SETS, origins, real_cases
from training.validation import by_set

_ORIGINS = 100  # for each series
_CONTEXT, _LONGEST = 2048, 64  # steps; the model's own limits


def compare(folder: Path) -> Table:
    cases = list(real_cases(folder))
    chronos = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-small", device_map="cpu")
    splits = by_set(cases)
    fitted = fit_without(gather(cases, seed=1), splits, seed=1)
    weights = {name: fitted[at] for at, names in enumerate(splits) for name in names}
    rows = {(horizon, model): [] for horizon in HORIZONS for model in ("auto", "Chronos-Bolt small")}
    seconds = 0.0
    for case in cases:
        made, started = origins(case, _ORIGINS), process_time()
        pasts = [torch.tensor(case.values[: step + 1][-_CONTEXT:], dtype=torch.float32) for step in made]
        theirs = chronos.predict_quantiles(pasts, _LONGEST, [0.5])[0][..., 0].numpy()
        seconds += (process_time() - started) / len(made) / len(cases)
        for (name, horizon), ours in zip(HORIZONS.items(), forecasts_of(case, weights[case.name]), strict=True):
            both = {"auto": ours.value[0, made], "Chronos-Bolt small": theirs[:, horizon // case.step - 1]}
            for model, forecasts in both.items():
                rows[name, model].append((case.source, error_ratio(case, horizon, made, forecasts)))
    title = "Error over that of last week's value, for the median series"
    table = Table("horizon", "model", *SETS, "all", title=title, caption=f"Chronos-Bolt: {seconds * 1000:.0f} ms each")
    for names, ratios in rows.items():
        table.add_row(*names, *(f"{median:.3f}" for median in medians(ratios)))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forecasts", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the sets that docs/training.md describes")
    Console(width=140).print(compare(parser.parse_args().folder))
