"""Work that keeps a schedule, on a generated series."""

import numpy as np

from detectors.settings import DAY, HOUR, MINUTE, WEEK
from training.timeline import Background, Timeline


def add_job(line: Timeline, background: Background) -> list[slice]:
    """Add work that keeps a schedule. Gives the runs whose absence could be noticed."""
    rng, step = line.rng, line.step
    periods = [
        period
        for period in (*[HOUR] * 3, 4 * HOUR, 6 * HOUR, *[DAY] * 9, *[WEEK] * 4, *[30 * DAY] * 6)
        if 6 * step <= period < line.age[-1] / 1.3
    ]
    if not periods:
        return []
    period = int(rng.choice(periods))
    length = max(round(line.spread(7 * MINUTE, min(period / 5, 3 * HOUR)) / step), 1)
    jitter = line.chance(0.7) * line.spread(MINUTE, min(period / 10, 45 * MINUTE))
    drift = line.chance(0.25) * rng.uniform(-1, 1) * min(period / 200, 8 * MINUTE)
    reach = np.nanstd(np.diff(background.values)) + 0.3
    height, variety = (
        reach * line.spread(8, 150) * rng.choice([1] * 9 + [-1 if period <= WEEK else 1]),
        line.spread(0.01, 0.15),
    )
    overruns = line.chance(0.3)
    workdays, first, runs = period == DAY and line.chance(0.2), rng.uniform(0, min(period, WEEK)), []
    for run in range(int(line.age[-1] // period) + 1):
        moment = first + run * (period + drift) + rng.uniform(0, jitter) + (period > WEEK) * DAY * (run % 2)
        start = int(moment // step)
        if start >= line.size or start < 0 or (workdays and line.t[start] % WEEK >= 5 * DAY):
            continue
        runs.append(slice(start, start + length + int(overruns and rng.integers(0, 2 + length // 6))))
        work = height * (1 + variety * rng.normal())
        background.values[runs[-1]] += work
        background.mean[runs[-1]] += work
    busy = np.zeros(line.size, bool)
    for steps in runs:
        busy[max(steps.start - HOUR // step - 1, 0) : steps.stop + HOUR // step + 1] = True
    background.scale = np.where(busy, np.maximum(background.scale, abs(height) / 3), background.scale)
    background.stress = np.where(busy, {DAY: 6 if drift else 3, WEEK: 5, 30 * DAY: 15}.get(period, 1), 1)
    learned = {WEEK: 2, 30 * DAY: 1}.get(period, 8 if workdays else 4)
    for steps in runs[:learned]:
        background.novel[max(steps.start - 2, 0) : steps.stop + 3] = True
    if workdays or period < DAY:
        background.novel |= line.age < (15 * DAY if workdays else 8 * period)
    noticeable = (
        period in (HOUR, DAY, WEEK)
        and (period < WEEK or length * step >= HOUR)
        and not drift
        and not workdays
        and jitter < 0.35 * length * step + 1
    )
    return runs[{HOUR: 72, DAY: 10}.get(period, 2) :] if noticeable else []
