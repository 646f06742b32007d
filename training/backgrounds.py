"""Generated series on which nothing is wrong. Every parameter is drawn at random."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d

from detectors.contract import Flags, Floats
from detectors.settings import DAY, HOUR, WEEK
from training.jobs import add_job
from training.timeline import Background, Timeline


def _load(line: Timeline) -> tuple[Floats, Floats, Flags]:
    """Demand between 0 and about 1: as planned, as it came, and the steps at which it cannot be known yet."""
    rng, hours = line.rng, (line.t + line.rng.integers(-8, 9) * HOUR) / HOUR
    form, novel = rng.random(), np.zeros(line.size, bool)
    if form < 0.4:
        load = ((1 - np.cos(2 * np.pi * (hours - rng.uniform(1, 5)) / 24)) / 2) ** line.spread(0.7, 3.5)
    elif form < 0.7:
        peaks = [(rng.uniform(8, 21), rng.uniform(1, 4), rng.uniform(0.3, 1)) for _ in range(rng.integers(1, 4))]
        load = sum(height * np.exp(-0.5 * (((hours - at + 12) % 24 - 12) / width) ** 2) for at, width, height in peaks)
    else:
        opens, closes, ramp = rng.uniform(6, 10), rng.uniform(15, 22), line.spread(0.01, 2)
        load = np.clip((hours % 24 - opens) / ramp, 0, 1) * np.clip((closes - hours % 24) / ramp, 0, 1)
        novel |= line.age < 2 * DAY
    load = load / max(load.max(), 0.3)
    if line.chance(0.45):
        weekend = hours // 24 % 7 >= 5
        load = load * np.where(weekend, rng.uniform(0, 0.85) * line.chance(0.75), 1)
        novel |= line.age < 9 * DAY
    came = load
    if line.chance(0.5):
        days = (hours // 24 - hours[0] // 24).astype(int)
        heights = (
            rng.normal(size=days[-1] + 1)[days]
            if line.chance(0.5)
            else line.gaussian(line.spread(0.1, 1) * DAY / line.step)
        )
        came = load * np.exp(line.spread(0.02, 0.2) * heights)
    return load, came, novel


def _level(line: Timeline) -> Background:
    level = np.full(line.size, line.spread(3, 300))
    return Background(level + line.windowed(line.noise()), level, np.ones(line.size), line.age < 0)


def _plain(line: Timeline) -> Background:
    """As regular as a series gets, so that little is needed to stand out."""
    height, phase = line.chance(0.7) * line.spread(3, 60), line.rng.random()
    period = HOUR if line.step <= HOUR / 12 and line.chance(0.2) else DAY
    mean = line.spread(1.2, 5) * (height + 8) + height * np.sin(2 * np.pi * (line.t / period + phase))
    noise = line.gaussian(line.chance(0.4) * line.spread(0.3, 2))
    return Background(mean + noise, mean, np.ones(line.size), line.age < 8 * HOUR * (period == HOUR))


def _cycle(line: Timeline) -> Background:
    planned, came, novel = _load(line)
    height = line.spread(4, 200)
    floor = height * line.spread(0.02, 3)
    growth = np.maximum(1 + line.chance(0.25) * line.rng.uniform(-0.005, 0.04) * line.age / DAY, 0.1)
    mean = (floor + height * planned) * growth
    scale = (mean / mean.mean()) ** line.rng.choice([0, 0, 0.5, 1, 1])
    values = (floor + height * came) * growth + scale * line.windowed(line.noise())
    if line.chance(0.06):
        ceiling = np.quantile(values, line.rng.uniform(0.7, 0.95))
        values, mean = np.minimum(values, ceiling), np.minimum(mean, ceiling)
    if line.chance(0.06):
        unit = line.spread(1, max(height / 3, 2))
        values, scale = np.round(values / unit) * unit, np.hypot(scale, unit / 3)
    return Background(values, mean, scale, novel)


def _peaks(line: Timeline) -> Background:
    """Next to nothing at night, and a peak of its own height each day."""
    since_night = (line.t - line.rng.uniform(0, DAY)) / DAY
    days = (since_night - since_night[0] // 1).astype(int)
    load = np.sin(np.pi * since_night) ** 2
    load, floor, variety = load ** line.spread(1, 4), line.spread(0.005, 0.3), line.spread(0.06, 0.25)
    came = floor + load * np.exp(variety * line.rng.normal(size=days[-1] + 1))[days]
    noise, mean = line.spread(0.01, 0.1), floor + load
    return Background(came * (1 + noise * line.windowed(line.noise())), mean, noise * mean, line.age < 3 * DAY, 3)


def _office(line: Timeline) -> Background:
    """Busy from one minute to the next, on workdays."""
    since_opening = line.t - line.rng.uniform(0, DAY)
    workday = since_opening % WEEK < line.rng.choice([5, 5, 5, 6, 7]) * DAY
    busy = workday & (since_opening % DAY < line.rng.uniform(7, 13) * HOUR)
    mean = 1 + line.spread(0.5, 10) * busy
    scale = line.spread(0.01, 0.08) * (mean if line.chance(0.6) else np.full(line.size, mean.mean()))
    return Background(mean + scale * line.windowed(line.noise()), mean, scale, line.age < 9 * DAY, 2)


def _counts(line: Timeline) -> Background:
    planned, came, novel = _load(line) if line.chance(0.6) else (np.ones(line.size), np.ones(line.size), line.age < 0)
    peak, floor = line.spread(0.003, 1000), line.spread(0.02, 1)
    counts = line.rng.poisson(peak * (floor + came) * np.exp(line.spread(0.01, 0.2) * line.gaussian(10)))
    mean = peak * (floor + planned)
    return Background(
        line.windowed(counts.astype(float)),
        mean,
        np.sqrt(mean + 1),
        novel | _among_first(counts > 0, 4),
        4 if peak < 0.3 else 1,
    )


def _rate(line: Timeline) -> Background:
    """Requests a second over a window, which is what most queries give."""
    line.window = max(line.window, int(line.rng.integers(2, 6)))
    load, _, novel = _load(line) if line.chance(0.3) else (1 + np.sin(2 * np.pi * line.t / DAY), 0, line.age < 0)
    mean = line.spread(20, 3000) * (line.spread(0.2, 3) + load)
    wander = line.spread(0.005, 0.06)
    demand = mean * np.exp(wander * line.gaussian(line.spread(10, 100)) + line.spread(0.005, 0.06) * line.gaussian(900))
    scale = np.hypot(np.sqrt(mean / line.window), wander * mean)
    return Background(line.windowed(line.rng.poisson(demand).astype(float)), line.windowed(mean), scale, novel)


def _ratio(line: Timeline) -> Background:
    """The share of requests that fail, which is erratic when there are few."""
    planned, came, novel = _load(line)
    night, day, share = line.spread(1, 30), line.spread(100, 5000), line.spread(0.001, 0.1)
    requests = line.rng.poisson(night + day * came)
    values = np.where(requests > 0, line.rng.binomial(requests, share) / np.maximum(requests, 1), np.nan)
    usual = night + day * planned
    return Background(
        values, np.full(line.size, share), np.sqrt(share * usual + 1) / usual, novel | (line.age < 3 * DAY), 2
    )


def _latency(line: Timeline) -> Background:
    load, _, novel = _load(line)
    mean = 1 + line.chance(0.4) * line.spread(0.1, 2) * load
    values = mean * np.exp(line.spread(0.15, 0.7) * line.gaussian(line.spread(0.1, 3)))
    return Background(values, mean, mean, novel & (np.ptp(mean) > 0), 3)


def _walk(line: Timeline) -> Background:
    """A disk, a queue or a counter."""
    drift = line.chance(0.7) * line.spread(0.1, 30) * line.rng.choice([1, 1, 1, -1])
    pace = 1 + line.chance(0.3) * _load(line)[0]
    mean = 1e4 + np.cumsum(drift * pace)
    values = mean + np.cumsum(line.gaussian()) + line.chance(0.3) * line.spread(0.3, 5) * line.gaussian()
    return Background(values, mean, np.ones(line.size), line.age < 0)


def _wander(line: Timeline) -> Background:
    """A random walk. Its long runs in one direction are rare, and look like faults."""
    level = np.full(line.size, 1e4)
    return Background(level + np.cumsum(line.gaussian()), level, np.ones(line.size), line.age < 0, 4)


def _logs(line: Timeline) -> Background:
    """A disk without noise. It fills as fast as the load is high, is cleared each day, and may gain large files."""
    written = np.cumsum((line.spread(0.05, 1) + _load(line)[1]) * np.exp(line.spread(0.005, 0.1) * line.gaussian(5)))
    cleared = np.diff((line.t + line.rng.uniform(0, DAY)) // DAY, prepend=np.inf) != 0
    values = (written - np.maximum.accumulate(written * cleared)) * line.step / DAY
    if line.chance(0.5):
        arrivals = line.rng.random(line.size) < line.spread(1, 10) * line.step / DAY
        files = np.cumsum(arrivals * line.spread(0.02, 0.15) * line.rng.uniform(0.5, 1.5, line.size))
        values += files % line.spread(0.5, 2)
    values += line.spread(2, 20)
    return Background(values, np.full(line.size, values.mean()), np.ones(line.size), line.age < 4 * DAY)


def _sawtooth(line: Timeline) -> Background:
    """A heap, a log or a worker, which grows until it is cleared."""
    period = line.spread(max(line.chance(0.5) * 12 * HOUR / line.step, 6), min(5 * DAY / line.step, line.size / 5))
    evenness = line.spread(1, 100)
    grown = line.rng.random() + np.cumsum(line.rng.gamma(evenness, 1 / evenness / period, line.size))
    if period * line.step > DAY and line.chance(0.5):  # cleared by a job
        teeth = line.t / (period * line.step // DAY * DAY) % 1
    elif line.chance(0.4):  # cleared at no fixed size
        ends = np.r_[0, np.cumsum(line.rng.uniform(0.7, 1.3, int(grown[-1] / 0.7) + 2))]
        teeth = grown - ends[np.searchsorted(ends, grown) - 1]
    else:
        teeth = grown % 1
    resets = np.diff(teeth, prepend=0) < 0
    values = line.spread(0.1, 3) + teeth + line.chance(0.6) * line.spread(0.001, 0.03) * line.gaussian()
    known_from = line.age[resets][:3].max(initial=0) + 7 * HOUR + 3 * line.step
    return Background(
        values,
        np.full(line.size, values.mean()),
        np.ones(line.size),
        line.age <= known_from,
        np.where(resets, 1 + min(period * line.step / DAY, 2) * 4, 1),
    )


def _inventory(line: Timeline) -> Background:
    """A count of things, which now and then gains or loses one."""
    moves = line.rng.random(line.size) < line.spread(0.2, 30) * line.step / DAY
    level = np.full(line.size, np.round(line.spread(30, 3000)))
    values = level + np.cumsum(moves * line.rng.choice([-1, 1], line.size))
    return Background(values, level, np.ones(line.size), np.cumsum(moves) <= 1)


def _bursts(line: Timeline) -> Background:
    """A machine that is idle, and works when it is asked to."""
    values, starts = line.noise() + 5, line.rng.random(line.size) < line.spread(0.5, 20) * line.step / DAY
    height, variety, length = line.spread(8, 300), line.spread(0.02, 0.3), line.spread(1, max(HOUR / line.step, 2))
    busy = np.zeros(line.size)
    for start in np.flatnonzero(starts):
        busy[start : start + line.rng.geometric(1 / length)] = height * (1 - min(abs(line.rng.normal(0, variety)), 1))
    values += busy * (1 + line.spread(0.005, 0.1) * line.gaussian())
    return Background(
        values, np.full(line.size, 5.0), np.ones(line.size), _among_first(starts, 5) | (line.age < 4 * DAY), 0.3
    )


def _spikes(line: Timeline) -> Background:
    """A level or nothing, and several times a day a spike of any size."""
    events = line.rng.random(line.size) < min(line.spread(6, 80) * line.step / DAY, 0.3)
    values = events * np.ceil(line.rng.lognormal(line.rng.uniform(0, 2), line.rng.uniform(0.3, 0.8), line.size))
    level = np.full(line.size, 20.0 * line.chance(0.6))
    values = level + (values * line.spread(1, 10) + line.gaussian() if level.any() else values)
    return Background(values, level, np.ones(line.size), _among_first(events, 20))


def _wave(line: Timeline) -> Background:
    """A cycle that no calendar knows."""
    period = line.spread(8, min(3 * DAY / line.step, line.size / 5))
    height = line.spread(3, 300)
    level = np.full(line.size, 2 * height)
    values = level + height * np.sin(2 * np.pi * line.age / line.step / period) + line.noise()
    return Background(values, level, np.ones(line.size), line.age < period * line.step)


def _constant(line: Timeline) -> Background:
    level = np.full(line.size, float(line.rng.choice([0, 0, 1, 3, 0.25])))
    return Background(level.copy(), level, np.ones(line.size), line.age < 0)


def _among_first(events: Flags, count: int) -> Flags:
    return np.asarray(np.cumsum(events) <= count)


_FAMILIES: dict[Callable[[Timeline], Background], float] = {
    _plain: 25,
    _level: 26,
    _cycle: 32,
    _peaks: 7,
    _office: 11,
    _counts: 12,
    _rate: 12,
    _ratio: 15,
    _latency: 7,
    _walk: 6,
    _wander: 5,
    _logs: 5,
    _sawtooth: 10,
    _inventory: 3,
    _bursts: 5,
    _spikes: 5,
    _wave: 5,
    _constant: 1,
}
_WITH_JOB: dict[Callable[[Timeline], Background], float] = {
    _plain: 0.25,
    _level: 0.6,
    _cycle: 0.2,
    _counts: 0.1,
    _constant: 0.3,
}


def draw_background(line: Timeline) -> tuple[str, Background, list[slice]]:
    """A family's name, a series of it, and the runs of its job that may be left out."""
    shares = np.array(list(_FAMILIES.values()))
    family = list(_FAMILIES)[line.rng.choice(len(shares), p=shares / shares.sum())]
    background = family(line)
    background.mean = background.mean.copy()
    background.window = line.window if family in (_level, _cycle, _office, _counts, _rate) else 1
    # No model knows exactly when a steep part of a cycle comes.
    slope = abs(np.gradient(background.mean))
    background.scale = np.hypot(background.scale, (family is _cycle) * 0.4 * maximum_filter1d(slope, 3))
    with_job = line.chance(_WITH_JOB.get(family, 0))
    return family.__name__[1:] + " with a job" * with_job, background, add_job(line, background) if with_job else []
